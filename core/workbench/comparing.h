// Two runs, step against step and kernel by kernel. Times are set side by side only if they were measured
// alike.
#pragma once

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
    std::vector<std::string> warnings;
    std::vector<std::string> failures;
};

/// Models go by name, unless each run has just one. Throws InputError if the runs have no plan in common.
CompareReport compareRuns(const Request& request, const CompareOptions& options);

} // namespace fusebench
