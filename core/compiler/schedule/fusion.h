// Groups a program's stored values into kernels.
//
// Every stored value starts as a group of its own. In each round, the pairs that touch a common tensor are
// judged in order of the bytes that they share, and merged where the rules allow. When a round changes
// nothing, the pairs follow that need their loops reordered. Then matmuls get their epilogues, and last the
// kernels of a foreach op are put into one launch.
#pragma once

#include "core/compiler/schedule/group_graph.h"
#include "core/compiler/schedule/overrides.h"
#include "core/compiler/schedule/settings.h"
#include "core/support/job.h"

namespace fusebench {

/// One fusion that a heuristic accepted, with its two sides as they were.
struct Merge {
    std::array<ValueId, 2> parties{};
    std::array<std::vector<ValueId>, 2> members;
    std::array<std::vector<ValueId>, 2> reads;
    bool isVertical = false;
};

/// Two values that must stay in different kernels, and the refusal to record.
struct Veto {
    std::array<ValueId, 2> parties{};
    Decision decision;
};

struct Fusion {
    OrderedGroups ordered;
    std::vector<Decision> decisions;
    std::vector<Merge> merges;
    /// For each forced pair that is in no kernel together: the refusal, as a position in `decisions`.
    std::map<Overrides::Pair, size_t> unmet;
    double loopOrderSeconds = 0; ///< Spent on the pairs that needed reordering.
    int64_t effort = 0;          ///< The operations of all the kernels that were made on the way.
};

Fusion fuseProgram(const Program& program, const Settings& settings, const Overrides& overrides,
                   const std::vector<Veto>& vetoes, const GroupTimes& costs, const Job& job);

} // namespace fusebench
