// The reports that a model's summary is made from.
#pragma once

#include "core/analysis/summary.h"

namespace fusebench {

/// One report for each graph: of that origin where it has or can get such a plan, or else of the other.
std::vector<PlanReport> reportsToSummarize(const Database& database, const std::vector<GraphRecord>& graphs,
                                           Origin origin, const Job& job);

/// For each model of the request. Paths are imported first, and a graph with no plan gets a native one.
std::vector<Summary> summarizeModels(const Request& request, const Job& job);

} // namespace fusebench
