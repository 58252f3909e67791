// Sets two plans of one graph side by side, by the FX nodes that their calls run.
#pragma once

#include "core/plan/plan.h"

namespace fusebench {

/// Calls of both plans that do the same work. One side is empty where only the other needs a call for it.
struct Grouping {
    std::array<std::vector<int>, 2> calls;
    std::vector<std::string> nodes; ///< Those that both sides run, without views.

    bool isAlike() const { return calls[0].size() == 1 && calls[1].size() == 1; }
};

/// Every call is in one grouping. Calls belong together if they share a node that neither plan computes
/// twice; a call with no such node goes with the one that shares most others.
std::vector<Grouping> matchCalls(const Plan& first, const Plan& second);

} // namespace fusebench
