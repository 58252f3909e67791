// What a tuning is asked to do, and what it tells.
#pragma once

#include "core/catalog/catalog.h"
#include "core/cluster/device_pool.h"
#include "core/tuning/search.h"

namespace fusebench {

struct TuneOptions {
    std::vector<std::string> devices; ///< See DevicePool.
    SearchOptions search;
    std::optional<int> top; ///< Only this many kernels: the costliest, by a profile or else by bytes moved.
    std::optional<double> budgetSeconds;
    std::optional<double> timeoutSeconds; ///< For one measurement, after which the kernel counts as endless.
    bool fresh = false;                   ///< Measure again what is known.
    std::optional<bool> optimizeMemory;   ///< See optimizesMemory().
    std::optional<std::string> python;    ///< For Inductor's kernels; see Python.
    std::map<std::string, int> repeats;   ///< By a graph's name: how often a step runs it, if not once.
    bool checksPlans = true;              ///< As a whole, once their kernels are tuned.

    int repeatsOf(const std::string& graph) const { return repeats.contains(graph) ? repeats.at(graph) : 1; }
};

/// Told of each result as soon as it is stored: from any thread, but by one at a time.
struct TuneListener {
    std::function<void(const std::string& key, const Measured<Trial>&)> onTrial = [](const auto&,
                                                                                     const auto&) {};
    std::function<void(const std::string& key, const Measured<Outcome>&)> onOutcome = [](const auto&,
                                                                                         const auto&) {};
    std::function<void(const std::vector<WorkerStatus>&)> onWorkers = [](const auto&) {};
};

/// A plan's executions are those that checked the configs which this tuning chose.
struct TuneReport : Report {
    std::vector<Setup> setups;
    std::vector<WorkerStatus> workers;
    int kernels = 0;    ///< Searches asked for: each distinct kernel on each model of device.
    int unfinished = 0; ///< Those that a stop or the budget cut short, or kept from starting.
    int newTrials = 0;
    int knownTrials = 0; ///< Taken from the database, and not measured again.
};

} // namespace fusebench
