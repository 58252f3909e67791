// A plan as it stood after one of its fusion rounds.
#pragma once

#include "core/catalog/catalog.h"

#include <set>

namespace fusebench {

struct Round {
    int number = 0; ///< 0 stands for what there is before the first.
    int fused = 0;
    int refused = 0;
};

/// Round 0, and each in which something was fused or refused.
std::vector<Round> roundsOf(const Plan& plan);

/// Only its calls' names and nodes are sure. A native plan is compiled again up to there. Inductor's calls
/// are taken apart into the scheduler nodes that its log had fused by then.
Plan planAfterRound(const Graph& graph, const Plan& plan, int round);

/// The earlier plan's calls that went into those calls of the finished one.
std::vector<int> callsWithin(const Plan& earlier, const Plan& finished, const std::set<int>& calls);

} // namespace fusebench
