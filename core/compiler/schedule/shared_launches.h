// Puts short kernels that read one tensor, and do not wait for each other, into one launch: the projections
// of queries, keys and values in decoding, and their rotations. Each keeps its own loops and blocks, as the
// parts of a foreach kernel do.
#pragma once

#include "core/compiler/codegen/strategy.h"
#include "core/compiler/schedule/group_graph.h"
#include "core/compiler/schedule/overrides.h"
#include "core/compiler/schedule/settings.h"

namespace fusebench {

/// Whether it makes one pass over many rows, and is short enough for its launch to matter.
bool isShortPassOverRows(const Program& program, const LoopNest& nest, const NestShape& shape,
                         const Strategy& strategy);

std::vector<Decision> shareLaunches(const Program& program, const Settings& settings, GroupGraph& graph,
                                    const Overrides& overrides);

} // namespace fusebench
