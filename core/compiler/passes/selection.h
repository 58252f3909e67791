// The elements that an op picks out of a tensor. Views and gathers read them, and scatters write them.
#pragma once

#include "core/compiler/passes/shapes.h"

namespace fusebench {

struct Selection {
    Sizes sizes;
    std::vector<SourceDimension> source;
    std::vector<int> dimensions;  ///< Along these, the position is the element of an index.
    std::vector<ValueId> indices; ///< Each has `sizes`.
    bool wrapsIndices = false;
};

// Each reads the arguments of the view op of that name, from position `first` on.
Selection readSlice(const Builder& builder, ValueId tensor, int first);
Selection readSelect(const Builder& builder, ValueId tensor, int first);
Selection readDiagonal(const Builder& builder, ValueId tensor, int first);
/// Of inMemoryOrder(base).
Selection readStrided(const Builder& builder, ValueId base, int first, int64_t usualOffset);

/// As in tensor[:, a, b], where an absent index stands for a colon.
Selection byIndices(Builder& builder, ValueId tensor, const std::vector<std::optional<ValueId>>& indices);
/// The same for the list at `position` of the node's arguments.
Selection readIndices(Builder& builder, ValueId tensor, int position);
/// Keeps every index within its dimension.
Selection clamped(Builder& builder, ValueId tensor, Selection selection);
/// As in gather and scatter: one index for each element.
Selection alongDimension(Builder& builder, ValueId tensor, int64_t dimension, ValueId index);

ValueId gathered(Builder& builder, ValueId tensor, const Selection& selection);

} // namespace fusebench
