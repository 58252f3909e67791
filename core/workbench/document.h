// One graph with its plan, results and drawing: all that the window shows at one time.
#pragma once

#include "core/catalog/catalog.h"
#include "core/layout/plan_drawing.h"
#include "core/plan/verdicts.h"
#include "core/support/job.h"

namespace fusebench {

constexpr int trialsInDocument = 500;

/// Other threads may read its graph and its plan, which never change. Its results do.
struct Document {
    Graph graph; ///< The stage whose nodes the plan names. Where they are unknown, an outline of its calls.
    PlanReport report;
    std::optional<Plan> outline;   ///< With such a graph: the plan as it is drawn.
    DrawingOptions drawingOptions; ///< As it opens: a large graph has its layers folded.
    std::shared_ptr<const PlanDrawing> drawing;
    std::vector<RankedFusion> findings;
    bool hasInductorPlan = false;

    const Plan& plan() const { return report.plan; }
    const Plan& drawnPlan() const { return outline ? *outline : report.plan; }
    std::optional<int> firstCallOfKernel(int kernel) const;
    std::optional<int> firstCallNamed(const std::string& name) const;
    /// Whether a native plan can be made, for a what-if.
    bool canCompile() const { return report.graph.ops.has_value(); }
    /// The FX node that stands for a call in a what-if: its last that computes, and that `other` does not run
    /// too.
    std::optional<std::string> nodeFor(int call, std::optional<int> other = {}) const;
    /// The node and the first of its users in the same call, which a split would part.
    std::optional<NodePair> splitAt(int call, const std::string& node) const;
};

/// The request that names just this graph.
Request requestFor(const Path& database, const GraphRecord& graph);

/// The current native plan, compiled now if there is none. Nothing, with a warning, if it cannot be.
std::optional<PlanRecord> ensureNativePlan(const Database& database, const GraphRecord& graph,
                                           const Job& job);

/// That of the origin if there is or can be one, and otherwise the other.
std::optional<PlanRecord> preferredPlan(const Database& database, const GraphRecord& graph, Origin origin,
                                        const Job& job);

/// With the preferred plan. Each kernel has its latest `trialsInDocument` trials.
Document openDocument(const Path& database, const GraphRecord& graph, Origin origin, const Job& job);

/// Every graph of every run, oldest first.
std::vector<GraphRecord> listAllGraphs(const Path& database);

} // namespace fusebench
