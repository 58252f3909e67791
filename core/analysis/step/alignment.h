// Which call of which plan each piece of a profiled step's work is.
#pragma once

#include "core/catalog/catalog.h"

namespace fusebench {

struct Placement {
    int report = 0;
    int run = 0; ///< Counts the calls of graphs in the step.
    int call = 0;
    bool isExact = false; ///< If not, the work is only known to be near that call.
};

/// One for each of the timeline's work. Generated kernels go by their names, and library calls by their ops
/// or, under a CUDA graph, by their order and kind.
std::vector<std::optional<Placement>> placeWork(const Timeline& timeline,
                                                std::span<const PlanReport> reports);

} // namespace fusebench
