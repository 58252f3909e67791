// Tunes the kernels of a request, costliest first, on one or more devices.
#pragma once

#include "core/cluster/device_pool.h"
#include "core/tuning/search.h"
#include "core/workbench/compiling.h"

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

/// Works on the native plans, unless the request's origin is Inductor, which runs the user's Python.
/// Devices of one model share the kernels; each other model tunes them all again. A native plan whose
/// kernels were all tuned is then run whole against the fp64 reference. A stop keeps the best so far.
TuneReport tuneKernels(const Request& request, const TuneOptions& options, const Job& job,
                       const TuneListener& listener = {});

/// One line on the kernel's latest trial of the config that SearchOptions::config asked for.
std::string describeTrialOf(const KernelReport& kernel, const Config& wish);

} // namespace fusebench
