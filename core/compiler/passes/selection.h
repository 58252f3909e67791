// The elements that an op picks out of a tensor. Views and gathers read them, and scatters write them.
#pragma once

#include "core/compiler/passes/shapes.h"

namespace fusebench {

// Each reads the arguments of the view op of that name, from position `first` on.
Subset readSlice(const Builder& builder, ValueId tensor, int first);
Subset readSelect(const Builder& builder, ValueId tensor, int first);
Subset readDiagonal(const Builder& builder, ValueId tensor, int first);
/// Of inMemoryOrder(base).
Subset readStrided(const Builder& builder, ValueId base, int first, int64_t usualOffset);

/// As in tensor[:, a, b], where an absent index stands for a colon.
Subset byIndices(Builder& builder, ValueId tensor, const std::vector<std::optional<ValueId>>& indices);
/// The same for the list at `position` of the node's arguments.
Subset readIndices(Builder& builder, ValueId tensor, int position);
/// Keeps every index within its dimension.
Subset clamped(Builder& builder, ValueId tensor, Subset selection);
/// As in gather and scatter: one index for each element.
Subset alongDimension(Builder& builder, ValueId tensor, int64_t dimension, ValueId index);

ValueId gathered(Builder& builder, ValueId tensor, const Subset& selection);

} // namespace fusebench
