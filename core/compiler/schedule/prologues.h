// Makes the norm of one row a prologue of the launch that multiplies its result by matrices, as in decoding.
// Each block then computes the whole vector for itself, in shared memory, while its weights are on their way.
#pragma once

#include "core/compiler/schedule/group_graph.h"
#include "core/compiler/schedule/overrides.h"
#include "core/compiler/schedule/settings.h"

namespace fusebench {

std::vector<Decision> makePrologues(const Program& program, const Settings& settings, GroupGraph& graph,
                                    const Overrides& overrides);

} // namespace fusebench
