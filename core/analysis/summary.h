// A model at a glance: where its step goes, who owns its memory, and what to change.
#pragma once

#include "core/analysis/peak.h"
#include "core/support/job.h"

namespace fusebench {

struct Summary {
    std::string model;
    std::shared_ptr<const std::vector<PlanReport>> reports;
    std::vector<DescribedPlan> plans; ///< One for each report.
    Account account;
    MemoryAccount memory;
    Peak peak;
    std::vector<Finding> findings;
    std::string headline;
    /// Sentences on how the figures were got, and on the time that compiling took.
    std::vector<std::string> notes;

    const GraphRecord& graphAt(int plan) const { return reports->at(plan).graph; }
};

/// The reports are of one model, and one for each graph. A model with only a profile has one, with no plan.
Summary summarize(std::vector<PlanReport> reports);

} // namespace fusebench
