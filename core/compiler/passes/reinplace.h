// Decides which scatters may write into their target, and so need no copy of it. This is only the check:
// decode() makes the change, given the nodes that pass.
//
// Why it is correct. The graph is functional, so a scatter in place differs from it only for someone who
// looks at the target's memory after the write, and expects the old contents. There are three who might:
//
// 1. A later op, or the scatter itself while it writes. The check refuses if either reads any view of that
// memory.
//    An earlier op could still be delayed past the write, by inlining or by the order of the steps. So the
//    inliner stores such a value, and GroupGraph runs every reader of the old contents before the write.
// 2. The caller, through an output. The check refuses if any view of the old contents is returned.
// 3. The caller, through an input. The check wants a copy_ that overwrites the whole input anyway, so the
// caller
//    never sees what the scatter left. That copy_ in turn overwrites the scatter's result, which therefore
//    must be neither read after it nor returned. Where it copies that very result, decode() erases it.
//
// A scatter into the result of an accepted one works in the same memory, so point 3 holds for it too.
#pragma once

#include "core/compiler/passes/program.h"
#include "core/plan/plan.h"

#include <set>

namespace fusebench {

struct Reinplacing {
    std::set<NodeId> inPlace;
    std::vector<Decision> decisions; ///< One for each of Program::scatters.
};

/// `program` must have no scatter in place yet. Unless `isOn`, it only says what it would have done.
Reinplacing checkScatters(const Program& program, bool isOn);

} // namespace fusebench
