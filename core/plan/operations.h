// Counts a call's arithmetic from its FX nodes, for a roofline.
#pragma once

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace fusebench {

/// For each call. A pointwise op counts one for each element, a reduction one for each that it reads, and a
/// matmul two for each product. Copies, casts and views count nothing, and of what a gather or
/// slice takes only that part counts. It is unknown where a size is, and for
/// library calls other than matmuls.
std::vector<std::optional<double>> countOperations(const Graph& graph, const Plan& plan);

} // namespace fusebench
