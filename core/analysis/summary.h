// A model at a glance: where its step's time goes, what holds its peak, and what is worth a look.
#pragma once

#include "core/analysis/costs.h"
#include "core/support/job.h"

namespace fusebench {

/// Where a row's evidence is.
struct Whereabouts {
    GraphRecord graph;
    Origin origin = Origin::Inductor;
    int call = 0;
    std::optional<int> otherCall; ///< The earlier party of a missed fusion.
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

} // namespace fusebench
