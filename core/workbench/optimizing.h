// Runs a script with and without the backend, and sets its step side by side.
#pragma once

#include "core/catalog/catalog.h"
#include "core/host/capture_process.h"

namespace fusebench {

struct OptimizeOptions {
    std::vector<std::string> command;
    int steps = 40; ///< Warm ones, in each run. Then the command is ended.
    std::optional<double> budgetSeconds;
    /// "mode=reduce-overhead", or one of Inductor's options. It is tried in place of the backend.
    std::string setting;
    std::optional<std::string> device; ///< The command runs on its host.
    bool isWatched = false; ///< Another host's regions come as they are searched, and not only at the end.
    /// See CaptureOptions.
    std::string gpus;
    std::optional<Path> workingFolder;
    std::function<void(std::string_view)> onOutput;
};

struct OptimizeReport {
    struct Side {
        Timing wall;
        std::optional<int64_t> peakBytes; ///< By PyTorch's allocator, on a GPU.
    };

    Side before;
    Side after;
    std::string deviceModel;
    std::string run;
    std::string setting;
    Table step;    ///< One row, with those.
    Table regions; ///< The largest saving first.
    int openRegions = 0;
};

/// Each run is a process of its own: Inductor, ours, and Inductor again. Throws WorkError if one fails, or
/// has too few steps.
OptimizeReport optimize(const Request& request, const OptimizeOptions& options, const Job& job);

/// The run's latest OptimizeReport::step. With no rows if there is none.
Table optimizedStepOf(const Database& database, const RunRecord& run);

} // namespace fusebench
