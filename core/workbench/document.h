// One graph with its plan, results and drawing: all that the window shows at one time.
#pragma once

#include "core/layout/plan_drawing.h"
#include "core/support/job.h"
#include "core/workbench/catalog.h"

namespace fusebench {

struct Document {
    Graph graph;
    PlanReport report;
    PlanDrawing drawing;

    const Plan& plan() const { return report.plan; }
    /// The step that stores the node or, failing that, the first that runs it.
    std::optional<int> stepOfNode(const std::string& node) const;
    int firstStepOfKernel(int kernel) const;
};

/// The request that names just this graph.
Request requestFor(const Path& database, const GraphRecord& graph);

/// A graph with no plan is compiled first. If it cannot be, it opens without one, with a warning.
Document openDocument(const Path& database, const GraphRecord& graph, const Job& job);

/// Every graph of every run, oldest first.
std::vector<GraphRecord> listAllGraphs(const Path& database);

} // namespace fusebench
