// What the database holds, put together for people: the window's pages and the exported tables
// both read these reports.
#pragma once

#include "core/store/graphs.h"
#include "core/store/plans.h"
#include "core/store/results.h"
#include "core/workbench/request.h"

namespace fusebench {

struct KernelReport {
    std::vector<Measured<Trial>> trials; ///< Those of the graph's run, oldest first.
    std::optional<Measured<Outcome>> outcome;
    std::optional<Build> build;

    /// The trial of the outcome's best config.
    const Trial* bestTrial() const;
    /// Those of the best config if it was tuned on a GPU, or else those of the build.
    Resources resources() const;
    /// What resources() describes, such as "sm_90: XBLOCK=1024 num_warps=4". Empty if nothing.
    std::string resourcesOf() const;
    /// From the final timing.
    std::optional<Timing> baseline() const;
    std::optional<Timing> best() const;
};

struct PlanReport {
    GraphRecord graph;
    PlanRecord record; ///< Its id is 0, and the plan is empty, for a graph that has none.
    Plan plan;
    std::vector<KernelReport> kernels;
    std::vector<Measured<Execution>> executions;

    bool hasPlan() const { return record.id != 0; }
};

/// The run that the request names, or the latest; nothing in an empty database. Throws InputError for an
/// unknown label.
std::optional<RunRecord> findRun(const Database& database, const Request& request);

/// Keeps the graphs that the request's filters name. Throws InputError if a filter leaves none.
std::vector<GraphRecord> narrow(std::vector<GraphRecord> graphs, const Request& request);
bool isWanted(const GraphRecord& graph, const Request& request);

PlanReport reportOn(const Database& database, const GraphRecord& graph,
                    const std::optional<PlanRecord>& plan);

/// For each graph that the request names: its current plans, or all that it ever had.
std::vector<PlanReport> reportsOn(const Database& database, const Request& request, bool allPlans = false);

} // namespace fusebench
