// Ops that show a tensor's elements in another arrangement.
#include "core/compiler/passes/builder.h"
#include "core/support/containers.h"

#include <map>
#include <numeric>

namespace fusebench {
namespace {

using Results = std::vector<ValueId>;

/// A dimension that must exist, unlike those that wrapDimension() allows a scalar.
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
        source[dimension].dimension = count(sizes);
        sizes.push_back(from[dimension]);
    }
    if (sizes.size() != from.size() ||
        std::any_of(source.begin(), source.end(), [](const SourceDimension& s) { return s.dimension < 0; })) {
        throw Unsupported("its dimensions are no permutation");
    }
    return builder.remap(tensor, sizes, source);
}

ValueId sliced(Builder& builder, ValueId tensor, int dimension, int64_t start, int64_t length,
               int64_t step = 1) {
    Sizes sizes = builder.sizes(tensor);
    auto source = identitySource(count(sizes));
    sizes[dimension] = length;
    source[dimension] = {dimension, length == 0 ? 0 : start, length <= 1 ? 1 : step};
    return builder.remap(tensor, sizes, source);
}

/// Drops the dimensions, reading each at `position`.
ValueId dropped(Builder& builder, ValueId tensor, const std::vector<int>& dimensions, int64_t position) {
    const Sizes from = builder.sizes(tensor);
    Sizes sizes;
    std::vector<SourceDimension> source;
    for (int i = 0; i < count(from); ++i) {
        if (contains(dimensions, i)) {
            source.push_back({-1, position, 1});
        } else {
            source.push_back({count(sizes), 0, 1});
            sizes.push_back(from[i]);
        }
    }
    return builder.remap(tensor, sizes, source);
}

Results alias(Builder& builder, ValueId tensor) {
    return {builder.remap(tensor, builder.sizes(tensor), identitySource(builder[tensor].rank()))};
}

Results view(Builder& builder, ValueId tensor) {
    if (builder.node().overload() == "dtype") {
        throw Unsupported("a view as another dtype cannot be compiled yet");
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
    Sizes sizes = builder.sizes(tensor);
    sizes.insert(sizes.begin() + wrapDimension(builder.integer(1, "dim"), count(sizes) + 1), 1);
    return {builder.reshape(tensor, sizes)};
}

Results slice(Builder& builder, ValueId tensor) {
    const int dimension = dimensionOf(builder, tensor, builder.integer(1, "dim", 0));
    const int64_t size = builder.sizes(tensor)[dimension];
    const auto wrapped = [&](int64_t bound) {
        return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
    };
    const int64_t start = wrapped(builder.integer(2, "start", 0));
    const int64_t end = std::max(start, wrapped(builder.integer(3, "end", size)));
    const int64_t step = builder.integer(4, "step", 1);
    if (step <= 0) {
        throw Unsupported("its step is not positive");
    }
    return {sliced(builder, tensor, dimension, start, ceilDivide(end - start, step), step)};
}

Results select(Builder& builder, ValueId tensor) {
    const int dimension = dimensionOf(builder, tensor, builder.integer(1, "dim"));
    const int64_t size = builder.sizes(tensor)[dimension];
    const int64_t position = builder.integer(2, "index");
    if (position < -size || position >= size) {
        throw Unsupported("its index is out of range");
    }
    return {dropped(builder, tensor, {dimension}, position < 0 ? position + size : position)};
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
        source[dimension] = {dimension, std::max<int64_t>(sizes[dimension] - 1, 0), -1};
    }
    const DType dtype = builder[tensor].dtype();
    return {builder.copy(builder.remap(tensor, sizes, source), dtype)};
}

} // namespace

std::optional<std::vector<ValueId>> decodeView(Builder& builder) {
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
        {"aten.slice", slice},
        {"aten.select", select},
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
