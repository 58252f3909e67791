// Ops that show a tensor's elements in another arrangement.
#include "core/compiler/passes/selection.h"
#include "core/support/containers.h"

#include <map>
#include <numeric>

namespace fusebench {
namespace {

Results alias(Builder& builder, ValueId tensor) {
    return {builder.remap(tensor, builder.sizes(tensor), identitySource(builder[tensor].rank()))};
}

/// A copy, where PyTorch has a view. Only a copy_ into it could tell, and that is refused.
ValueId reinterpreted(Builder& builder, ValueId tensor) {
    const View from = builder[tensor].layout;
    const DType dtype = builder.dtype(1).value_or(from.dtype);
    if (elementBytes(dtype) != elementBytes(from.dtype) || dtype == DType::Bool) {
        throw Unsupported("only a view as another number type of the same width is compiled");
    }
    return builder.add({.kind = Value::Kind::Recode,
                        .layout = View::denseLike(dtype, from.sizes, from.strides),
                        .operands = {tensor}});
}

Results view(Builder& builder, ValueId tensor) {
    if (builder.node().overload() == "dtype") {
        return {reinterpreted(builder, tensor)};
    }
    Sizes sizes = builder.integers(1, builder.node().opName() == "reshape" ? "shape" : "size");
    const auto inferred = std::find(sizes.begin(), sizes.end(), -1);
    if (inferred != sizes.end() && product(sizes) < 0) {
        *inferred = builder[tensor].layout.elements() / -product(sizes);
    }
    if (std::any_of(sizes.begin(), sizes.end(), [](int64_t size) { return size < 0; })) {
        throw Unsupported("its shape has a size that cannot be inferred");
    }
    return {builder.reshape(tensor, sizes)};
}

Results permute(Builder& builder, ValueId tensor) {
    return {permuted(builder, tensor, builder.integers(1, "dims"))};
}

Results transpose(Builder& builder, ValueId tensor) {
    const int rank = builder[tensor].rank();
    Sizes order(rank);
    std::iota(order.begin(), order.end(), 0);
    if (rank > 0) {
        const bool isT = builder.node().opName() == "t";
        std::swap(order[wrapDimension(isT ? 0 : builder.integer(1, "dim0"), rank)],
                  order[wrapDimension(isT ? -1 : builder.integer(2, "dim1"), rank)]);
    }
    return {permuted(builder, tensor, order)};
}

Results expand(Builder& builder, ValueId tensor) {
    const Sizes from = builder.sizes(tensor);
    Sizes sizes = builder.integers(1, "size");
    for (size_t back = 1; back <= std::min(from.size(), sizes.size()); ++back) {
        int64_t& size = sizes[sizes.size() - back];
        size = size == -1 ? from[from.size() - back] : size;
    }
    return {builder.expand(tensor, sizes)};
}

Results broadcastInDim(Builder& builder, ValueId tensor) {
    const Sizes sizes = builder.integers(1, "shape");
    const Sizes kept = builder.integers(2, "broadcast_dimensions");
    const Sizes from = builder.sizes(tensor);
    if (kept.size() != from.size() || !std::is_sorted(kept.begin(), kept.end()) ||
        from.size() > sizes.size()) {
        throw Unsupported("its dimensions do not match its operand");
    }
    Sizes padded(sizes.size(), 1);
    for (size_t i = 0; i < kept.size(); ++i) {
        padded[wrapDimension(kept[i], count(sizes))] = from[i];
    }
    return {builder.expand(builder.reshape(tensor, padded), sizes)};
}

Results squeeze(Builder& builder, ValueId tensor) {
    const Sizes sizes = builder.sizes(tensor);
    std::vector<int> named;
    for (const int64_t dimension : builder.integers(1, "dim")) {
        named.push_back(wrapDimension(dimension, count(sizes)));
    }
    std::vector<int> dimensions;
    for (int i = 0; i < count(sizes); ++i) {
        if (sizes[i] == 1 && (builder.find(1, "dim") == nullptr || contains(named, i))) {
            dimensions.push_back(i);
        }
    }
    return {dropped(builder, tensor, dimensions, 0)};
}

Results unsqueeze(Builder& builder, ValueId tensor) {
    return {
        unsqueezed(builder, tensor, wrapDimension(builder.integer(1, "dim"), builder[tensor].rank() + 1))};
}

template <Subset (*Read)(const Builder&, ValueId, int)> Results part(Builder& builder, ValueId tensor) {
    const Subset selection = Read(builder, tensor, 1);
    return {builder.remap(tensor, selection.sizes, selection.source)};
}

Results narrow(Builder& builder, ValueId tensor) {
    const int dimension = dimensionOf(builder, tensor, builder.integer(1, "dim"));
    const int64_t size = builder.sizes(tensor)[dimension];
    const int64_t given = builder.integer(2, "start");
    const int64_t start = given < 0 ? given + size : given;
    const int64_t length = builder.integer(3, "length");
    if (start < 0 || length > size - start) {
        throw Unsupported("its piece does not fit the dimension");
    }
    return {sliced(builder, tensor, dimension, start, length)};
}

Results unfold(Builder& builder, ValueId tensor) {
    const int dimension = dimensionOf(builder, tensor, builder.integer(1, "dimension"));
    const int64_t length = builder.integer(2, "size");
    const int64_t step = builder.integer(3, "step");
    Sizes sizes = builder.sizes(tensor);
    if (step <= 0 || length < 0 || length > sizes[dimension]) {
        throw Unsupported("its windows do not fit the dimension");
    }
    auto source = identitySource(count(sizes));
    source[dimension].steps = {{dimension, std::min(step, sizes[dimension])}, {count(sizes), 1}};
    sizes[dimension] = (sizes[dimension] - length) / step + 1;
    sizes.push_back(length);
    return {builder.remap(tensor, sizes, source)};
}

Results asStrided(Builder& builder, ValueId tensor) {
    const ValueId base = builder.program().baseOf(tensor);
    const Subset selection = readStrided(builder, base, 1, builder[tensor].layout.offset);
    return {builder.remap(inMemoryOrder(builder, base), selection.sizes, selection.source)};
}

/// More results than any real graph unpacks; each takes memory here whether it is used or not.
constexpr int64_t maxPieces = 1 << 16;

Results unbind(Builder& builder, ValueId tensor) {
    const int dimension = dimensionOf(builder, tensor, builder.integer(1, "dim", 0));
    const int64_t size = builder.sizes(tensor)[dimension];
    if (size > maxPieces) {
        throw Unsupported("it has too many results");
    }
    Results pieces(size);
    for (int64_t i = 0; i < size; ++i) {
        pieces[i] = dropped(builder, tensor, {dimension}, i);
    }
    return pieces;
}

Results split(Builder& builder, ValueId tensor) {
    const int dimension = dimensionOf(builder, tensor, builder.integer(2, "dim", 0));
    const int64_t size = builder.sizes(tensor)[dimension];
    const char* keyword = builder.node().opName() == "split" ? "split_size" : "split_sizes";
    Sizes lengths = builder.integers(1, keyword);
    if (!builder.argument(1, keyword).is(Term::Kind::List) && lengths[0] > 0) {
        const int64_t length = lengths[0];
        lengths.assign(std::clamp<int64_t>(ceilDivide(size, length), 1, maxPieces), length);
        lengths.back() = std::min(length, size - length * (count(lengths) - 1));
    }
    Results pieces;
    int64_t start = 0;
    for (const int64_t length : lengths) {
        if (length < 0 || length > size - start) {
            throw Unsupported("its pieces do not fit the dimension");
        }
        pieces.push_back(sliced(builder, tensor, dimension, start, length));
        start += length;
    }
    if (start != size) {
        throw Unsupported("its pieces do not cover the dimension");
    }
    return pieces;
}

/// PyTorch has no negative strides, so a flip is a copy.
Results flip(Builder& builder, ValueId tensor) {
    const Sizes sizes = builder.sizes(tensor);
    auto source = identitySource(count(sizes));
    for (const int64_t each : sizes.empty() ? Sizes() : builder.integers(1, "dims")) {
        const int dimension = wrapDimension(each, count(sizes));
        source[dimension] = SourceDimension::along(dimension, std::max<int64_t>(sizes[dimension] - 1, 0), -1);
    }
    const DType dtype = builder[tensor].dtype();
    return {builder.copy(builder.remap(tensor, sizes, source), dtype)};
}

} // namespace

std::optional<Results> decodeView(Builder& builder) {
    static const std::map<std::string, Results (*)(Builder&, ValueId)> ops{
        {"aten.alias", alias},
        {"aten.detach", alias},
        {"aten.lift_fresh", alias},
        {"aten.view", view},
        {"aten._unsafe_view", view},
        {"aten.reshape", view},
        {"aten.permute", permute},
        {"aten.t", transpose},
        {"aten.transpose", transpose},
        {"aten.expand", expand},
        {"prims.broadcast_in_dim", broadcastInDim},
        {"aten.squeeze", squeeze},
        {"aten.unsqueeze", unsqueeze},
        {"aten.slice", part<readSlice>},
        {"aten.diagonal", part<readDiagonal>},
        {"aten.narrow", narrow},
        {"aten.unfold", unfold},
        {"aten.as_strided", asStrided},
        {"prims.as_strided", asStrided},
        {"prims.view_of", alias},
        {"prims.squeeze", squeeze},
        {"prims.transpose", permute},
        {"aten.select", part<readSelect>},
        {"aten.unbind", unbind},
        {"aten.split", split},
        {"aten.split_with_sizes", split},
        {"aten.flip", flip},
        {"prims.rev", flip}};
    const std::string& target = builder.node().target;
    const auto found = ops.find(target.substr(0, target.find('.', target.find('.') + 1)));
    if (found == ops.end()) {
        return std::nullopt;
    }
    return found->second(builder, builder.tensor(0));
}

} // namespace fusebench
