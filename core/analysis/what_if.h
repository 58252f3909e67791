// A plan beside the one that it was changed from: which calls went and came, and what that is worth.
#pragma once

#include "core/compiler/compile.h"
#include "core/plan/trial.h"
#include "core/store/graphs.h"
#include "core/support/columns.h"

#include "core/catalog/catalog.h"
#include "core/support/table.h"

namespace fusebench {

struct CallTime {
    std::optional<Timing> timing;
    Config config;
    Resources resources;
    std::string failure; ///< If there is no timing.
};

/// Calls of one plan that the other lacks, and that all run the same.
struct ChangedCalls {
    Work work;
    std::string name;
    int times = 0;
    std::optional<int64_t> bytesMoved;
    CallTime time; ///< As far as it was built or measured.
};

struct WhatIf {
    struct Side {
        Plan plan;
        std::vector<ChangedCalls> changed;

        /// Of the changed calls together. Unknown unless it is known of each.
        std::optional<Timing> timing() const;
        std::optional<int64_t> spillBytes() const;
    };

    GraphRecord graph;
    std::array<Side, 2> sides; ///< Before and after.
    std::string measuredOn;    ///< Empty if nothing was.

    /// Faster or slower only if the intervals do not meet.
    std::optional<Change::Verdict> verdict() const;
};

WhatIf comparePlans(const GraphRecord& graph, const Compilation& before, const Compilation& after);

const Columns<WhatIf>& whatIfColumns();

/// A row for each what-if, and a row for each of their changed calls.
Table whatIfTable(std::span<const WhatIf> whatIfs);
Table changedCallsTable(std::span<const WhatIf> whatIfs);

/// The pair as FX nodes, if the plan's graph has both. A kernel stands for what it stores, in the call that
/// is nearest to the other party.
std::optional<NodePair> nodesFor(const NodePair& names, const Compilation& compilation);

} // namespace fusebench
