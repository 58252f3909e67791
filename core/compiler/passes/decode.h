// The first pass: from FX nodes to primitives.
#pragma once

#include "core/compiler/passes/program.h"

#include <set>

namespace fusebench {

/// `graph` must have its sizes bound. A node that cannot be compiled, or whose result differs from
/// what the file says, becomes a library call with the cause as its note. So the rest of the graph
/// is still planned and tuned, and nothing is ever computed on a guess.
/// The scatters of `inPlace` write into their targets themselves; see reinplace.h.
Program decode(Graph graph, const std::set<NodeId>& inPlace = {});

} // namespace fusebench
