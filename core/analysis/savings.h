// What writing in place, and reusing buffers, saved a plan.
#pragma once

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace fusebench {

/// A few sentences, whose figures are computed. A native plan is compiled again with each switch off, for its
/// peak; Inductor's has only the sizes of the buffers that were taken over.
std::string describeSavings(const Graph& graph, const Plan& plan);

} // namespace fusebench
