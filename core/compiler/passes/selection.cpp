#include "core/compiler/passes/selection.h"

#include "core/support/text.h"

namespace fusebench {
namespace {

void checkIndex(const Builder& builder, ValueId index) {
    const DType dtype = builder[index].dtype();
    if (dtype == DType::Bool || dtype == DType::U8) {
        throw Unsupported("with a mask as an index, its size depends on the data");
    }
    if (isFloating(dtype)) {
        throw Unsupported("its index is " + nameOf(dtype) + ", and no integer");
    }
}

void checkNotEmpty(const Builder& builder, ValueId tensor, const Subset& selection) {
    if (builder[tensor].layout.elements() == 0 && product(selection.sizes) > 0) {
        throw Unsupported("it indexes a tensor that has no elements");
    }
}

} // namespace

Subset readSlice(const Builder& builder, ValueId tensor, int first) {
    const int dimension = dimensionOf(builder, tensor, builder.integer(first, "dim", 0));
    Subset selection{builder.sizes(tensor), identitySource(builder[tensor].rank())};
    const int64_t size = selection.sizes[dimension];
    const auto wrapped = [&](int64_t bound) {
        return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
    };
    const int64_t start = wrapped(builder.integer(first + 1, "start", 0));
    const int64_t end = std::max(start, wrapped(builder.integer(first + 2, "end", size)));
    const int64_t step = builder.integer(first + 3, "step", 1);
    if (step <= 0) {
        throw Unsupported("its step is not positive");
    }
    const int64_t length = selection.sizes[dimension] = ceilDivide(end - start, step);
    selection.source[dimension] =
        SourceDimension::along(dimension, length == 0 ? 0 : start, length <= 1 ? 1 : step);
    return selection;
}

Subset readSelect(const Builder& builder, ValueId tensor, int first) {
    const int dimension = dimensionOf(builder, tensor, builder.integer(first, "dim"));
    Subset selection{builder.sizes(tensor), identitySource(builder[tensor].rank() - 1)};
    const int64_t size = selection.sizes[dimension];
    const int64_t position = builder.integer(first + 1, "index");
    if (position < -size || position >= size) {
        throw Unsupported("its index is out of range");
    }
    selection.sizes.erase(selection.sizes.begin() + dimension);
    selection.source.insert(selection.source.begin() + dimension,
                            {position < 0 ? position + size : position, {}});
    return selection;
}

Subset readDiagonal(const Builder& builder, ValueId tensor, int first) {
    const Sizes from = builder.sizes(tensor);
    const int down = dimensionOf(builder, tensor, builder.integer(first + 1, "dim1", 0));
    const int across = dimensionOf(builder, tensor, builder.integer(first + 2, "dim2", 1));
    const int64_t offset = std::clamp(builder.integer(first, "offset", 0), -from[down], from[across]);
    if (down == across) {
        throw Unsupported("a diagonal needs two dimensions");
    }
    Subset selection{{}, std::vector<SourceDimension>(from.size())};
    for (int i = 0; i < count(from); ++i) {
        if (i != down && i != across) {
            selection.source[i] = SourceDimension::along(count(selection.sizes));
            selection.sizes.push_back(from[i]);
        }
    }
    const int64_t row = std::max<int64_t>(-offset, 0);
    const int64_t column = std::max<int64_t>(offset, 0);
    selection.source[down] = SourceDimension::along(count(selection.sizes), row);
    selection.source[across] = SourceDimension::along(count(selection.sizes), column);
    selection.sizes.push_back(std::min(from[down] - row, from[across] - column));
    return selection;
}

Subset readStrided(const Builder& builder, ValueId base, int first, int64_t usualOffset) {
    const View& whole = builder[base].layout;
    const View view{whole.dtype, builder.integers(first, "size"), builder.integers(first + 1, "stride"),
                    checkedAdd(builder.integer(first + 2, "storage_offset", usualOffset), -whole.offset)};
    const auto isNegative = [](int64_t number) { return number < 0; };
    if (view.sizes.size() != view.strides.size() || view.offset < 0 ||
        std::ranges::any_of(view.strides, isNegative) || std::ranges::any_of(view.sizes, isNegative) ||
        view.extentBytes() > builder[base].bytes()) {
        throw Unsupported("its strides reach outside its operand");
    }
    Subset selection{view.sizes, {{view.elements() == 0 ? 0 : view.offset, {}}}};
    for (int i = 0; i < count(view.sizes); ++i) {
        selection.source[0].steps.push_back({i, view.strides[i]});
    }
    return selection;
}

/// The indices' shape takes their place if they are neighbours, and otherwise comes first.
Subset byIndices(Builder& builder, ValueId tensor, const std::vector<std::optional<ValueId>>& indices) {
    const Sizes from = builder.sizes(tensor);
    Subset selection{.source = std::vector<SourceDimension>(from.size())};
    Sizes shape;
    for (int i = 0; i < count(indices); ++i) {
        if (const auto index = indices[i]) {
            checkIndex(builder, *index);
            shape = broadcast(shape, builder.sizes(*index));
            selection.dimensions.push_back(i);
            selection.indices.push_back(*index);
        }
    }
    if (selection.dimensions.empty() || indices.size() > from.size()) {
        throw Unsupported("its indices do not fit " + formatList(from));
    }
    const bool areNeighbours =
        selection.dimensions.back() - selection.dimensions[0] < count(selection.dimensions);
    const int first = areNeighbours ? selection.dimensions[0] : 0;
    for (int i = 0; i < count(from); ++i) {
        selection.sizes.insert(selection.sizes.end(), shape.begin(),
                               i == first ? shape.end() : shape.begin());
        if (i >= count(indices) || !indices[i]) {
            selection.source[i] = SourceDimension::along(count(selection.sizes));
            selection.sizes.push_back(from[i]);
        }
    }
    for (ValueId& index : selection.indices) {
        index = placed(builder, builder.expand(index, shape), selection.sizes, first);
    }
    checkNotEmpty(builder, tensor, selection);
    return selection;
}

Subset readIndices(Builder& builder, ValueId tensor, int position) {
    std::vector<std::optional<ValueId>> indices;
    for (const Term& item : builder.argument(position, "indices").items) {
        indices.push_back(item.is(Term::Kind::None) ? std::nullopt : std::optional(builder.tensor(item)));
    }
    Subset selection = byIndices(builder, tensor, indices);
    selection.wrapsIndices = true;
    return selection;
}

Subset clamped(Builder& builder, ValueId tensor, Subset selection) {
    for (size_t i = 0; i < selection.indices.size(); ++i) {
        const int64_t size = builder.sizes(tensor)[selection.dimensions[i]];
        const ValueId index = builder.convert(selection.indices[i], DType::I64);
        selection.indices[i] = builder.apply("minimum", builder.apply("maximum", index, -size), size - 1);
    }
    return selection;
}

Subset alongDimension(Builder& builder, ValueId tensor, int64_t dimension, ValueId index) {
    checkIndex(builder, index);
    const Sizes from = builder.sizes(tensor);
    Subset selection{builder.sizes(index),
                     identitySource(count(from)),
                     {dimensionOf(builder, tensor, dimension)},
                     {index}};
    bool fits = from.size() == selection.sizes.size();
    for (int i = 0; fits && i < count(from); ++i) {
        fits = i == selection.dimensions[0] || selection.sizes[i] <= from[i];
    }
    if (!fits) {
        throw Unsupported("its index " + formatList(selection.sizes) + " does not fit " + formatList(from));
    }
    checkNotEmpty(builder, tensor, selection);
    return selection;
}

ValueId gathered(Builder& builder, ValueId tensor, const Subset& selection) {
    std::vector operands = selection.indices;
    operands.insert(operands.begin(), tensor);
    return builder.add({.kind = Value::Kind::Gather,
                        .layout = View::contiguous(builder[tensor].dtype(), selection.sizes),
                        .operands = operands,
                        .wrapsIndices = selection.wrapsIndices,
                        .dimensions = selection.dimensions,
                        .source = selection.source});
}

} // namespace fusebench
