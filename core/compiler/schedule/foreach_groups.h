// Puts the pointwise kernels of each foreach op into one launch. They keep their own loops, so all that it
// takes is that none of them waits for another. These groups are never benchmarked.
#pragma once

#include "core/compiler/schedule/group_graph.h"
#include "core/compiler/schedule/overrides.h"

namespace fusebench {

bool runsForeach(const Program& program, const Group& group);

/// Unless `isOn`, it only records what it would have done.
std::vector<Decision> groupForeach(const Program& program, GroupGraph& graph, const Overrides& overrides,
                                   bool isOn);

} // namespace fusebench
