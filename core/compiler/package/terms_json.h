// An FX graph's nodes and arguments as plain data, for the Python in resources/python/fusebench/runtime.
#pragma once

#include "core/graph/graph.h"
#include "core/support/json.h"

namespace fusebench {

Json describeNumber(const Scalar& number);

/// `describeNode` stands in for each node that it names. Throws WorkError for what cannot be passed on.
Json describeTerm(const Term& term, const std::function<Json(const Term& node)>& describeNode);

/// All that decides a graph's results, with no names: resources/python/fusebench/runtime/_content.py makes
/// the same of a graph that torch.compile hands over. The sizes must be bound. Null if there is something
/// that it cannot express.
Json describeContent(const Graph& graph);

} // namespace fusebench
