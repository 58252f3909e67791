#include "core/compiler/passes/library_layouts.h"

namespace fusebench {
namespace {

bool isChannelsLast(const View* view) {
    return view != nullptr && view->sizes.size() > 3 && view->strides[1] == 1 && view->sizes[1] > 1 &&
           view->strides.back() > 1;
}

} // namespace

View libraryLayout(const Node& call, int64_t position, const std::vector<const View*>& operands,
                   const View& contiguous) {
    const std::string op = call.opName();
    const int64_t first = op.ends_with("_backward") ? 1 : 0; // A backward op takes the gradient first.
    const auto operand = [&](int64_t which) {
        return which >= 0 && which < count(operands) ? operands[which] : nullptr;
    };
    const auto inOrder = [&](const Sizes& strides) {
        return strides.size() == contiguous.sizes.size()
                   ? View::denseLike(contiguous.dtype, contiguous.sizes, strides)
                   : contiguous;
    };
    if (op.starts_with("_scaled_dot_product_") && position <= 2 * first) {
        // The output lies like the query, and each gradient like its operand. The efficient kernel puts heads
        // inside.
        const View* like = operand(first + position);
        return op.find("efficient") != std::string::npos
                   ? inOrder({4, 2, 3, 1})
                   : (like != nullptr && !like->mayOverlapItself() ? inOrder(like->strides) : contiguous);
    }
    if (op.starts_with("convolution") && contiguous.sizes.size() > 3 &&
        (isChannelsLast(operand(first)) || isChannelsLast(operand(first + 1)))) {
        Sizes order(contiguous.sizes.size(), 1);
        order[1] = 0;
        return inOrder(order);
    }
    return contiguous;
}

} // namespace fusebench
