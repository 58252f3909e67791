// Rearrangements that several families of ops are made of.
#pragma once

#include "core/compiler/passes/builder.h"

namespace fusebench {

/// A dimension that must exist, unlike those that wrapDimension() allows a scalar.
int dimensionOf(const Builder& builder, ValueId tensor, int64_t dimension);

ValueId permuted(Builder& builder, ValueId tensor, const Sizes& order);
ValueId sliced(Builder& builder, ValueId tensor, int dimension, int64_t start, int64_t length,
               int64_t step = 1);
/// Drops the dimensions, reading each at `position`.
ValueId dropped(Builder& builder, ValueId tensor, const std::vector<int>& dimensions, int64_t position);
ValueId unsqueezed(Builder& builder, ValueId tensor, int dimension);
/// A scalar as a vector of one element; any other tensor as it is.
ValueId withADimension(Builder& builder, ValueId tensor);
/// Every element along the dimension, `times` in a row.
ValueId repeatedEach(Builder& builder, ValueId tensor, int dimension, int64_t times);
/// Broadcasts to `sizes`, with the tensor's first dimension at `first`.
ValueId placed(Builder& builder, ValueId tensor, const Sizes& sizes, int first);
/// The pieces have one dtype.
ValueId concatenated(Builder& builder, const std::vector<ValueId>& pieces, int dimension);
/// A negative amount crops.
ValueId padded(Builder& builder, ValueId tensor, int dimension, int64_t before, int64_t after, Scalar fill);
/// 0, 1, ... as i64.
ValueId positions(Builder& builder, int64_t length);

/// The ends of a type's range, which for floating types are infinite.
Scalar lowestOf(DType dtype);
Scalar highestOf(DType dtype);

/// Flat, as the elements lie in memory. The tensor must have no gaps, and the strides that PyTorch gives it.
ValueId inMemoryOrder(Builder& builder, ValueId tensor);
/// Undoes inMemoryOrder(), for a tensor that lies as `like` does.
ValueId fromMemoryOrder(Builder& builder, ValueId flat, const View& like);
/// Whether two views show the same elements in the same positions.
bool liesAlike(const View& a, const View& b);

} // namespace fusebench
