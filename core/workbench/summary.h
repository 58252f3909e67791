// A model at a glance: where its step's time goes, what holds its peak, and what is worth a look.
#pragma once

#include "core/analysis/costs.h"
#include "core/support/job.h"

namespace fusebench {

/// Where a row's evidence is.
struct Whereabouts {
    GraphRecord graph;
    Origin origin = Origin::Inductor;
    int step = 0;
    std::optional<int> otherStep; ///< The earlier party of a missed fusion.
    std::optional<int> decision;
    std::optional<BufferId> buffer;
};

struct Summary {
    struct Part {
        Table table;
        std::vector<Whereabouts> places; ///< For each row, if its rows have any.
    };

    std::string model;
    Costs costs;
    Part kinds;   ///< Each of these is ranked.
    Part kernels; ///< Library calls too, by op.
    Part findings;
    Part peak; ///< The buffers that are live there, grouped by their maker and size.
    std::string headline;
    std::string peakLine;
};

/// The reports are of one model, and one for each graph.
Summary summarize(std::span<const PlanReport> reports);

/// One report for each graph: of that origin where it has or can get such a plan, or else of the other.
std::vector<PlanReport> reportsToSummarize(const Database& database, const std::vector<GraphRecord>& graphs,
                                           Origin origin, const Job& job);

/// For each model of the request. Paths are imported first, and a graph with no plan gets a native one.
std::vector<std::vector<PlanReport>> modelsToSummarize(const Request& request, const Job& job);

} // namespace fusebench
