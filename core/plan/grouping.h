// Sets two plans of one graph side by side, by the FX nodes that their steps run.
#pragma once

#include "core/plan/plan.h"

namespace fusebench {

/// Steps of both plans that do the same work. One side is empty where only the other needs a step for it.
struct Grouping {
    std::array<std::vector<int>, 2> steps;
    std::vector<std::string> nodes; ///< Those that both sides run, without views.

    bool isAlike() const { return steps[0].size() == 1 && steps[1].size() == 1; }
};

/// Every step is in one grouping. Steps belong together if they share a node that neither plan computes
/// twice; a step with no such node goes with the one that shares most others.
std::vector<Grouping> matchSteps(const Plan& first, const Plan& second);

} // namespace fusebench
