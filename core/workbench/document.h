// One graph with its plan, results and drawing: all that the window shows at one time.
#pragma once

#include "core/layout/plan_drawing.h"
#include "core/plan/verdicts.h"
#include "core/support/job.h"
#include "core/workbench/catalog.h"

namespace fusebench {

struct Document {
    Graph graph; ///< The stage whose nodes the plan names. Where they are unknown, an outline of its steps.
    PlanReport report;
    PlanDrawing drawing;
    std::vector<Finding> findings;
    bool hasInductorPlan = false;

    const Plan& plan() const { return report.plan; }
    std::optional<int> firstStepOfKernel(int kernel) const;
};

/// The request that names just this graph.
Request requestFor(const Path& database, const GraphRecord& graph);

/// The current native plan, compiled now if there is none. Nothing, with a warning, if it cannot be.
std::optional<PlanRecord> ensureNativePlan(const Database& database, const GraphRecord& graph,
                                           const Job& job);

/// With the plan of that origin if there is or can be one, and otherwise with the other.
Document openDocument(const Path& database, const GraphRecord& graph, Origin origin, const Job& job);

/// Every graph of every run, oldest first.
std::vector<GraphRecord> listAllGraphs(const Path& database);

} // namespace fusebench
