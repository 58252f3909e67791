// Two runs, step against step and kernel by kernel. Times are set side by side only if they were measured
// alike.
#pragma once

#include "core/analysis/step_changes.h"
#include "core/catalog/catalog.h"
#include "core/catalog/request.h"
#include "core/support/table.h"

namespace fusebench {

struct CompareOptions {
    std::string before;
    std::string after;
    /// A model fails if its total or its wall time is clearly slower, and by more than this, or if it has no
    /// total.
    std::optional<double> failAbovePercent;
};

struct CompareReport {
    Table kernels; ///< A row for each match, the largest change first.
    Table totals;  ///< A row for each model and origin.
    Table work;    ///< A row for each category of a profiled step's work.
    StepChanges changes;
    std::vector<std::string> causes; ///< A sentence for each model whose steps could be compared.
    std::vector<std::string> warnings;
    std::vector<std::string> failures;
};

/// Before and after.
using RunReports = std::array<std::vector<PlanReport>, 2>;

/// Models go by name, unless each run has just one. If the reports are narrowed to some graphs, whole steps
/// say nothing of them. Throws InputError if the runs have no plan in common.
CompareReport compareReports(const RunReports& reports, const CompareOptions& options, bool isNarrowed);

} // namespace fusebench
