// Tunes one kernel on one device: the descent over real measurements, then the final re-timing.
#pragma once

#include "core/tuning/bench.h"
#include "core/tuning/descent.h"

#include <chrono>

namespace fusebench {

struct SearchOptions {
    DescentOptions descent;
    bool maxAutotune = false;  ///< Start from the best of several configs.
    bool baselineOnly = false; ///< Time the compiler's own configs, and no others.
    bool bitwise = false;      ///< A config must give the same bits as the start.
    /// Instead of searching, set the start with these values against the start and the best so far.
    std::optional<Config> config;
    CachePolicy cache = CachePolicy::Cold;
    std::optional<std::chrono::steady_clock::time_point> deadline;

    bool isPastDeadline() const { return deadline && std::chrono::steady_clock::now() > *deadline; }
};

/// Whether it failed for a lack of memory or disk, or by a fault of the timer. That says nothing about its
/// config.
bool mayWorkNextTime(const Trial& trial);

/// Gets each trial that the search uses, as it happens. A known one keeps its id; a new one has none yet.
using TrialSink = std::function<void(const Trial&)>;

/// Several searches may share a bench, each on its own thread. Measures nothing that is known, except that a
/// search which another GPU left unfinished has its contenders timed again on this one. When the job is
/// stopped or the deadline passes, the search ends and the best so far still get their final timing. Throws
/// Stopped if there was no trial by then.
Outcome searchKernel(const Tunable& kernel, Bench& bench, const SearchOptions& options,
                     const KnownResults& known, const TrialSink& sink, const Job& job);

} // namespace fusebench
