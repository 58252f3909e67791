// The passes that a kernel makes over each row, and what they need.
#pragma once

#include "core/compiler/loops/shape.h"

namespace fusebench {

/// The reductions and the whole-row stores that belong to one pass over a row.
struct Pass {
    std::vector<ExprId> reductions;
    std::vector<Store> stores;
    std::vector<ExprId> scans; ///< That it needs, each after those that it uses.

    /// The expressions that the pass evaluates for each element, and the per-row ones that those use.
    std::vector<ExprId> perElement;
    std::vector<ExprId> perRow;
};

/// For a nest without reductions, this is one pass in which every expression is per element.
std::vector<Pass> passesOf(const LoopNest& nest, const NestShape& shape);

/// The bytes of registers that a persistent kernel needs to keep a row from one pass for another,
/// and its columns' running results.
int64_t heldBytesPerRow(const LoopNest& nest, const NestShape& shape, int lanes);

/// Adds what the pass's reductions and stores need. The expression `given` is used, but not computed.
void addNeeded(const LoopNest& nest, const std::function<bool(ExprId)>& isPerRow, Pass& pass,
               std::optional<ExprId> given = {});

/// What that pass computes for each element, and a later one would compute again.
std::vector<ExprId> neededLater(const LoopNest& nest, const std::vector<Pass>& passes, int pass);

/// If the pass only sums terms that depend on the position by being equal to a row's number, as the gradient
/// of a gather does: that test. Such a pass needs no loop.
std::optional<ExprId> oneHotTest(const LoopNest& nest, const Pass& pass);

/// For exp(x - amax(x)), perhaps scaled by positive constants: the subtraction. It is at most 1, and its sum
/// is at least 1.
std::optional<ExprId> shiftOfExponential(const LoopNest& nest, ExprId id);
/// Whether it is x - amax(x).
bool subtractsOwnMaximum(const LoopNest& nest, ExprId id);
/// What the expression is the f32 result of, by that accumulator.
std::optional<ExprId> reducedBy(const LoopNest& nest, ExprId id, Accumulator accumulator);

/// Whether all that the second pass does is to sum such exponentials, of maxima that the first one finds. It
/// can then follow the first chunk by chunk, and scale its sums whenever a maximum grows.
bool canFollowOnline(const LoopNest& nest, const Pass& first, const Pass& second);

} // namespace fusebench
