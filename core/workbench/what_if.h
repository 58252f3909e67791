// A plan beside the one that it was changed from: which steps went and came, and what that is worth.
#pragma once

#include "core/catalog/catalog.h"
#include "core/support/table.h"
#include "core/workbench/step_timer.h"

namespace fusebench {

/// Steps of one plan that the other lacks, and that all run the same.
struct ChangedSteps {
    Work work;
    std::string name;
    int times = 0;
    std::optional<int64_t> bytesMoved;
    StepTime time; ///< As far as it was built or measured.
};

struct WhatIf {
    struct Side {
        Plan plan;
        std::vector<ChangedSteps> changed;

        /// Of the changed steps together. Unknown unless it is known of each.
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

/// Times the changed steps of both sides.
void measure(WhatIf& whatIf, StepTimer& timer);

/// A row for each what-if, and a row for each of their changed steps.
Table whatIfTable(std::span<const WhatIf> whatIfs);
Table changedStepsTable(std::span<const WhatIf> whatIfs);

/// The pair as FX nodes, if the plan's graph has both. A kernel stands for what it stores, in the step that
/// is nearest to the other party.
std::optional<NodePair> nodesFor(const NodePair& names, const Compilation& compilation);

} // namespace fusebench
