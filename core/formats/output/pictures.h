// Drawings as files, with no toolkit: for the command line and the HTML report.
#pragma once

#include "core/layout/plan_drawing.h"

namespace fusebench {

/// For Graphviz, which lays it out anew. A kernel is one vertex that lists its nodes.
std::string writeDot(const PlanDrawing& drawing, const Graph& graph, const std::string& title);

std::string writeSvg(const PlanDrawing& drawing, const Graph& graph, const Plan& plan);

/// Bytes against calls. An unknown figure leaves a gap.
std::string writeMemorySvg(const std::vector<std::optional<int64_t>>& liveBytes);

} // namespace fusebench
