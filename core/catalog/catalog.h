// What the database holds, put together for people: the window's pages and the exported tables
// both read these reports.
#pragma once

#include "core/catalog/request.h"
#include "core/formats/profile/timeline.h"
#include "core/plan/counters.h"
#include "core/store/graphs.h"
#include "core/store/plans.h"
#include "core/store/regions.h"
#include "core/store/results.h"
#include "core/store/what_ifs.h"

#include <span>

namespace fusebench {

/// What an imported profile measured of a kernel.
struct Profiled {
    std::optional<double> medianUs; ///< Of one launch. Unknown if there are only two, which disagree.
    std::string deviceModel;
    std::string config;
    Resources resources;
    std::optional<Timing> timing; ///< Unknown with too few launches for an interval.
};

struct ImportedTable {
    std::string name;
    std::string file;
    Table table;
};

struct KernelReport {
    std::vector<Measured<Trial>> trials; ///< Those of the graph's run, oldest first. See reportOn().
    std::optional<Measured<Outcome>> outcome;
    std::optional<Build> build;
    std::optional<Profiled> profiled;
    std::optional<Verification> verification;
    std::optional<CopyRate> copyRate; ///< Of the card that gave the outcome or, with none, the profile.
    int64_t trialCount = 0;

    /// The trial of the outcome's best config.
    const Trial* bestTrial() const;
    /// Those of the best config if it was tuned on a GPU, or else those of the build or the profile.
    Resources resources() const;
    /// Those of the config that the plan runs: for Inductor its own choice, and not our winner.
    Resources runningResources(Origin origin) const;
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
    /// The tables of the graph's model.
    std::shared_ptr<const std::vector<ImportedTable>> imported =
        std::make_shared<std::vector<ImportedTable>>();
    /// For each call, from an imported profile. Empty if none has this plan.
    std::vector<std::optional<double>> callTimesUs;
    std::string profiledOn;
    int64_t profiledCalls = 0;            ///< How often the profile saw the graph run.
    int unsteadyCalls = 0;                ///< Those that have no time, since their two samples disagree.
    std::vector<StoredWhatIf> whatIfs;    ///< Those of the graph.
    std::vector<RegionRecord> regions;    ///< Of a graph that the backend compiled.
    std::vector<CounterReading> readings; ///< The latest for each of the graph's kernels and library calls.

    /// The stage of the graph whose nodes the plan names. It is parsed only when it is needed.
    std::function<std::optional<Graph>()> loadGraph = [] { return std::nullopt; };

    /// Those of the graph's model, the lowest rank first.
    std::function<std::vector<Timeline>()> loadTimelines = [] { return std::vector<Timeline>(); };

    bool hasPlan() const { return record.id != 0; }
};

/// The run that the request names, or the latest; nothing in an empty database. Throws InputError for an
/// unknown label.
std::optional<RunRecord> findRun(const Database& database, const Request& request);

/// The same for a request that may make its run: nothing if it is new.
std::optional<RunRecord> runToAddTo(const Database& database, const Request& request);

/// Keeps the graphs that the request's filters name. Throws InputError if a filter leaves none.
std::vector<GraphRecord> narrow(std::vector<GraphRecord> graphs, const Request& request);
bool isWanted(const GraphRecord& graph, const Request& request);

/// `sibling` is a report on the same model, if there is one at hand, whose tables are then shared.
/// With `mostTrials`, a kernel has only so many of its latest trials, and those of its starting and best
/// config.
PlanReport reportOn(const Database& database, const GraphRecord& graph, const std::optional<PlanRecord>& plan,
                    const PlanReport* sibling = nullptr, std::optional<int> mostTrials = {});

/// For each of the graphs, its current plans of the origin.
std::vector<PlanReport> reportsOn(const Database& database, const std::vector<GraphRecord>& graphs,
                                  std::optional<Origin> origin, bool allPlans = false,
                                  std::optional<int> mostTrials = {});

/// For each graph that the request names: its current plans, or all that it ever had.
std::vector<PlanReport> reportsOn(const Database& database, const Request& request, bool allPlans = false,
                                  std::optional<int> mostTrials = {});

/// What a use case stored, and what part of it failed.
struct Report {
    std::vector<PlanReport> plans;
    std::vector<std::string> failures;
};

} // namespace fusebench
