// A graph as the database holds it. The field names are part of the stored format.
#pragma once

#include "core/graph/graph.h"

namespace fusebench {

std::string graphToJson(const Graph& graph);

/// Throws WorkError if the text is no such graph.
Graph graphFromJson(std::string_view text);

} // namespace fusebench
