#include "core/compiler/passes/shapes.h"

#include "core/support/containers.h"

#include <limits>
#include <numeric>
#include <utility>

namespace fusebench {
namespace {

Sizes outermostFirst(const View& view) {
    Sizes order(view.sizes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](int64_t dimension) { return view.strides[dimension]; });
    return order;
}

} // namespace

int dimensionOf(const Builder& builder, ValueId tensor, int64_t dimension) {
    if (builder[tensor].rank() == 0) {
        throw Unsupported("a scalar has no dimensions");
    }
    return wrapDimension(dimension, builder[tensor].rank());
}

ValueId permuted(Builder& builder, ValueId tensor, const Sizes& order) {
    const Sizes from = builder.sizes(tensor);
    Sizes sizes;
    std::vector<SourceDimension> source(from.size());
    for (const int64_t each : order) {
        const int dimension = dimensionOf(builder, tensor, each);
        source[dimension] = SourceDimension::along(count(sizes));
        sizes.push_back(from[dimension]);
    }
    if (sizes.size() != from.size() ||
        std::ranges::any_of(source, [](const SourceDimension& s) { return s.steps.empty(); })) {
        throw Unsupported("its dimensions are no permutation");
    }
    return builder.remap(tensor, sizes, source);
}

ValueId sliced(Builder& builder, ValueId tensor, int dimension, int64_t start, int64_t length, int64_t step) {
    Sizes sizes = builder.sizes(tensor);
    auto source = identitySource(count(sizes));
    sizes[dimension] = length;
    source[dimension] = SourceDimension::along(dimension, length == 0 ? 0 : start, length <= 1 ? 1 : step);
    return builder.remap(tensor, sizes, source);
}

ValueId dropped(Builder& builder, ValueId tensor, const std::vector<int>& dimensions, int64_t position) {
    const Sizes from = builder.sizes(tensor);
    Sizes sizes;
    std::vector<SourceDimension> source;
    for (int i = 0; i < count(from); ++i) {
        if (contains(dimensions, i)) {
            source.push_back({position, {}});
        } else {
            source.push_back(SourceDimension::along(count(sizes)));
            sizes.push_back(from[i]);
        }
    }
    return builder.remap(tensor, sizes, source);
}

ValueId unsqueezed(Builder& builder, ValueId tensor, int dimension) {
    Sizes sizes = builder.sizes(tensor);
    sizes.insert(sizes.begin() + dimension, 1);
    return builder.reshape(tensor, sizes);
}

ValueId withADimension(Builder& builder, ValueId tensor) {
    return builder[tensor].rank() == 0 ? builder.reshape(tensor, {1}) : tensor;
}

ValueId repeatedEach(Builder& builder, ValueId tensor, int dimension, int64_t times) {
    Sizes sizes = builder.sizes(tensor);
    Sizes spread = sizes;
    spread.insert(spread.begin() + dimension + 1, times);
    sizes[dimension] = checkedMultiply(sizes[dimension], times);
    return builder.reshape(builder.expand(unsqueezed(builder, tensor, dimension + 1), spread), sizes);
}

ValueId placed(Builder& builder, ValueId tensor, const Sizes& sizes, int first) {
    Sizes spaced = builder.sizes(tensor);
    spaced.resize(sizes.size() - first, 1);
    return builder.expand(builder.reshape(tensor, spaced), sizes);
}

ValueId concatenated(Builder& builder, const std::vector<ValueId>& pieces, int dimension) {
    Sizes sizes = builder.sizes(pieces.at(0));
    const DType dtype = builder[pieces[0]].dtype();
    sizes[dimension] = 0;
    Value value{.kind = Value::Kind::Concatenate, .dimensions = {dimension}};
    for (const ValueId piece : pieces) {
        Sizes rest = builder.sizes(piece);
        const int64_t length =
            rest.size() == sizes.size() ? std::exchange(rest[dimension], sizes[dimension]) : 0;
        if (rest != sizes) {
            throw Unsupported("the shapes of its operands do not match");
        }
        sizes[dimension] = checkedAdd(sizes[dimension], length);
        if (length > 0) {
            value.operands.push_back(piece);
        }
    }
    value.layout = View::contiguous(dtype, sizes);
    return value.operands.empty() ? builder.constant(Scalar().to(dtype), sizes)
                                  : builder.add(std::move(value));
}

ValueId padded(Builder& builder, ValueId tensor, int dimension, int64_t before, int64_t after, Scalar fill) {
    Sizes sizes = builder.sizes(tensor);
    const int64_t start = std::max<int64_t>(checkedMultiply(before, -1), 0);
    const int64_t kept = checkedAdd(sizes[dimension] - start, std::min<int64_t>(after, 0));
    const ValueId middle = sliced(builder, tensor, dimension, start, kept);
    const auto border = [&](int64_t width) {
        sizes[dimension] = std::max<int64_t>(width, 0);
        return builder.constant(fill.to(builder[tensor].dtype()), sizes);
    };
    return before <= 0 && after <= 0
               ? middle
               : concatenated(builder, {border(before), middle, border(after)}, dimension);
}

ValueId positions(Builder& builder, int64_t length) {
    return builder.add({.kind = Value::Kind::Iota, .layout = View::contiguous(DType::I64, {length})});
}

Scalar highestOf(DType dtype) {
    const int unused = 64 - 8 * elementBytes(dtype) - (isUnsigned(dtype) ? 1 : 0);
    return isFloating(dtype)
               ? Scalar::ofReal(std::numeric_limits<double>::infinity()).to(dtype)
               : Scalar::ofInteger(std::numeric_limits<int64_t>::max() >> std::max(unused, 0)).to(dtype);
}

Scalar lowestOf(DType dtype) {
    const Scalar highest = highestOf(dtype);
    return (isFloating(dtype) ? Scalar::ofReal(-highest.real)
                              : Scalar::ofInteger(dtype == DType::Bool ? 0 : ~highest.integer))
        .to(dtype);
}

ValueId inMemoryOrder(Builder& builder, ValueId tensor) {
    const View layout = builder[tensor].layout;
    View dense = View::denseLike(layout.dtype, layout.sizes, layout.strides);
    dense.offset = layout.offset;
    if (!builder[tensor].hasTorchLayout || !liesAlike(layout, dense)) {
        throw Unsupported("its operand has gaps, or strides that only PyTorch knows");
    }
    return builder.reshape(permuted(builder, tensor, outermostFirst(layout)), {layout.elements()});
}

ValueId fromMemoryOrder(Builder& builder, ValueId flat, const View& like) {
    Sizes sizes;
    Sizes inverse(like.sizes.size());
    for (const int64_t dimension : outermostFirst(like)) {
        inverse[dimension] = count(sizes);
        sizes.push_back(like.sizes[dimension]);
    }
    return permuted(builder, builder.reshape(flat, sizes), inverse);
}

bool liesAlike(const View& a, const View& b) {
    bool isSame = a.dtype == b.dtype && a.sizes == b.sizes && a.offset == b.offset;
    for (size_t i = 0; isSame && i < a.sizes.size(); ++i) {
        isSame = a.strides[i] == b.strides[i] || a.sizes[i] <= 1;
    }
    return isSame;
}

} // namespace fusebench
