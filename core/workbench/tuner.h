// Spreads tasks over devices, costliest first, and stores what their searches find.
#pragma once

#include "core/store/recorder.h"
#include "core/workbench/backlog.h"
#include "core/workbench/tasks.h"
#include "core/workbench/tuning.h"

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
    /// A seat's device, for as long as its connection lasts.
    struct Post {
        Post(size_t number, Desk opened, std::optional<double> timeoutSeconds)
            : seat(number), desk(std::move(opened)), bench(desk.device, desk.pool(), timeoutSeconds) {}

        size_t seat;
        Desk desk;
        Bench bench;
        std::atomic<bool> hasFailed = false;
        std::atomic<bool> hasMeasured = false;
    };

    /// Devices of one model and toolchain. They share the tasks, and take over those of one that is lost.
    struct Fleet {
        Backlog backlog;
        std::vector<std::shared_ptr<Post>> posts; ///< Those that are not lost.
        std::set<std::string> finished;           ///< By key.
    };

    Tuner(Database& database, const Crew& crew, std::vector<Task> tasks, TuningStyle style,
          const TuneOptions& options, const Job& job, const TuneListener& listener);

    /// The report has no plans.
    TuneReport run();

    std::map<std::string, Fleet>& fleets() { return fleets_; }
    bool shouldStop();

private:
    using State = WorkerStatus::State;

    // A seat's life: tuner_seats.cpp
    void sit(size_t seat, std::shared_ptr<Post> post);
    std::shared_ptr<Post> join(size_t seat);
    bool lose(size_t seat, const std::shared_ptr<Post>& post, const DeviceLost& loss, int& losses);
    void leave(size_t seat, const std::shared_ptr<Post>& post, State state, const std::string& detail);
    Fleet& fleetOf(const DeviceInfo& device);
    bool isOver(size_t seat);
    void warnOnce(const std::string& key, const std::string& text);

    // Its work: tuner.cpp
    void work(Fleet& fleet, Post& post);
    void workInLane(Fleet& fleet, Post& post, const Setup& setup);
    bool knowsCopyRate(const DeviceInfo& device);
    void addCopyRate(Bench& bench);
    std::optional<size_t> takeTask(Fleet& fleet, Post& post);
    void buildAhead(Fleet& fleet, Bench& bench);
    Outcome search(const Task& task, Bench& bench, const Setup& setup, const TrialSink& sink);
    void tune(size_t position, Fleet& fleet, Post& post, Setup setup);

    Database& database_;
    const Crew& crew_;
    std::vector<Task> tasks_;
    TuningStyle style_;
    const TuneOptions& options_;
    const Job& job_;
    const TuneListener& listener_;
    std::atomic<bool> isBroken_ = false; ///< An error is on its way out of run().
    std::mutex mutex_;                   ///< Over the database, the callbacks and all that follows.
    std::condition_variable backlogChanged_;
    std::map<std::string, Fleet> fleets_;
    std::set<std::string> warned_;
    /// With --fresh: what this run has measured, for whoever takes a task over.
    std::map<std::pair<std::string, Setup>, std::vector<Trial>> ownTrials_;
    TuneReport report_;
    int settled_ = 0;
    Recorder recorder_;
};

} // namespace fusebench
