// Spreads tasks over devices, costliest first, and stores what their searches find.
#pragma once

#include "core/batch/tasks.h"
#include "core/batch/tune_options.h"
#include "core/cluster/backlog.h"
#include "core/store/recorder.h"

#include <set>

namespace fusebench {

/// How the tasks of one compiler are best worked on.
struct TuningStyle {
    /// Opens the bench. The result lacks what belongs to a task.
    std::function<Setup(Bench&)> setup;
    /// Searches run side by side, so that one compiles while another is timed. Otherwise the next kernels are
    /// only built ahead.
    bool interleaves = false;
};

class Tuner {
public:
    /// A slot's device, for as long as its connection lasts.
    struct ActiveSlot {
        ActiveSlot(size_t number, DeviceLease opened, std::optional<double> timeoutSeconds)
            : slot(number), lease(std::move(opened)), bench(lease.device, lease.pool(), timeoutSeconds) {}

        size_t slot;
        DeviceLease lease;
        Bench bench;
        std::atomic<bool> hasFailed = false;
        std::atomic<bool> hasMeasured = false;
    };

    /// Devices of one model and toolchain. They share the tasks, and take over those of one that is lost.
    struct DeviceGroup {
        Backlog backlog;
        std::vector<std::shared_ptr<ActiveSlot>> activeSlots; ///< Those that are not lost.
        std::set<std::string> finished;                       ///< By key.
    };

    Tuner(Database& database, const DevicePool& devicePool, std::vector<Task> tasks, TuningStyle style,
          const TuneOptions& options, const Job& job, const TuneListener& listener);

    /// The report has no plans.
    TuneReport run();

    std::map<std::string, DeviceGroup>& groups() { return groups_; }
    bool shouldStop();

private:
    using State = WorkerStatus::State;

    // A slot's life: tuner_slots.cpp
    void sit(size_t slot, std::shared_ptr<ActiveSlot> active);
    std::shared_ptr<ActiveSlot> join(size_t slot);
    bool lose(size_t slot, const std::shared_ptr<ActiveSlot>& active, const DeviceLost& loss, int& losses);
    void leave(size_t slot, const std::shared_ptr<ActiveSlot>& active, State state,
               const std::string& detail);
    DeviceGroup& groupOf(const DeviceInfo& device);
    bool isOver(size_t slot);
    void warnOnce(const std::string& key, const std::string& text);

    // Its work: tuner.cpp
    void work(DeviceGroup& group, ActiveSlot& active);
    void workInLane(DeviceGroup& group, ActiveSlot& active, const Setup& setup);
    bool knowsCopyRate(const DeviceInfo& device);
    void addCopyRate(Bench& bench);
    std::optional<size_t> takeTask(DeviceGroup& group, ActiveSlot& active);
    void buildAhead(DeviceGroup& group, Bench& bench);
    Outcome search(const Task& task, Bench& bench, const Setup& setup, const TrialSink& sink);
    void tune(size_t position, DeviceGroup& group, ActiveSlot& active, Setup setup);

    Database& database_;
    const DevicePool& devicePool_;
    std::vector<Task> tasks_;
    TuningStyle style_;
    const TuneOptions& options_;
    const Job& job_;
    const TuneListener& listener_;
    std::atomic<bool> isBroken_ = false; ///< An error is on its way out of run().
    std::mutex mutex_;                   ///< Over the database, the callbacks and all that follows.
    std::condition_variable backlogChanged_;
    std::map<std::string, DeviceGroup> groups_;
    std::set<std::string> warned_;
    /// With --fresh: what this run has measured, for whoever takes a task over.
    std::map<std::pair<std::string, Setup>, std::vector<Trial>> ownTrials_;
    TuneReport report_;
    int settled_ = 0;
    Recorder recorder_;
};

} // namespace fusebench
