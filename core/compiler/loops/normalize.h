// Gives a loop nest its simplest axes, so that nests over the same memory look alike whatever
// shapes the graph gave them, and so that codegen finds the contiguous axis last.
#pragma once

#include "core/compiler/loops/loop_nest.h"

namespace fusebench {

/// Drops unused expressions and axes of extent 1, splits axes where that removes a division, and
/// merges those that every index walks as one. Kept axes then come before reduced ones, each set
/// ordered from the largest stride to the smallest.
LoopNest normalize(const Program& program, const LoopNest& nest);

/// The same, for a nest whose stores need all its expressions.
LoopNest normalizeLive(const Program& program, LoopNest nest);

} // namespace fusebench
