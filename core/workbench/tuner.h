// Spreads tasks over devices, costliest first, and stores what their searches find.
#pragma once

#include "core/store/recorder.h"
#include "core/workbench/tasks.h"
#include "core/workbench/tuning.h"

#include <deque>
#include <set>

namespace fusebench {

/// How the tasks of one compiler are best worked on.
struct TuningStyle {
    /// Opens the bench. The result lacks what belongs to a task.
    std::function<Setup(Bench&)> setup;
    /// Searches run side by side, so that one compiles while another is timed. That pays where compiling
    /// is slow and a kernel's data is quickly made again. Otherwise the next kernels are only built ahead.
    bool interleaves = false;
};

class Tuner {
public:
    /// Devices whose times can stand in for each other.
    struct Fleet {
        std::deque<Bench> benches;
        size_t nextTask = 0;
        size_t prefetched = 0;
        std::set<std::string> finished; ///< By key.
    };

    Tuner(Database& database, BuildPool& pool, std::vector<Task> tasks, TuningStyle style,
          const TuneOptions& options, const Job& job, const TuneListener& listener);

    /// The report has no plans.
    TuneReport run(const std::vector<DeviceInfo>& devices);

    std::map<std::string, Fleet>& fleets() { return fleets_; }
    bool shouldStop();

private:
    void work(Fleet& fleet, Bench& bench);
    bool knowsCopyRate(const DeviceInfo& device);
    void addCopyRate(Bench& bench);
    std::optional<size_t> takeTask(Fleet& fleet, Bench& bench);
    void buildAhead(Fleet& fleet, Bench& bench);
    KnownResults knownAbout(const Task& task, const Setup& setup) const;
    void tune(size_t position, Fleet& fleet, Bench& bench, Setup setup);
    Outcome search(const Task& task, Bench& bench, const Setup& setup, const TrialSink& sink);

    Database& database_;
    BuildPool& pool_;
    std::vector<Task> tasks_;
    TuningStyle style_;
    const TuneOptions& options_;
    const Job& job_;
    const TuneListener& listener_;
    std::mutex mutex_; ///< Over the database, the callbacks and all that follows.
    std::map<std::string, Fleet> fleets_;
    TuneReport report_;
    int settled_ = 0;
    Recorder recorder_;
};

} // namespace fusebench
