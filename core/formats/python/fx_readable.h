// Reads fx_graph_readable.py, the text that torch.fx prints for a graph.
#pragma once

#include "core/graph/graph.h"

namespace fusebench {

/// Reads the first forward() of the text. Subgraphs, which follow it as nested classes, appear only
/// as the attribute nodes that name them. Throws InputError with `file` and the line.
Graph readFxGraph(std::string_view text, const std::string& file);

} // namespace fusebench
