#include "core/batch/tuner.h"

#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/tuning/copy_rate.h"

#include <fmt/core.h>
#include <future>

namespace fusebench {

Tuner::Tuner(Database& database, const DevicePool& devicePool, std::vector<Task> tasks, TuningStyle style,
             const TuneOptions& options, const Job& job, const TuneListener& listener)
    : database_(database), devicePool_(devicePool), tasks_(std::move(tasks)), style_(std::move(style)),
      options_(options), job_(job), listener_(listener), recorder_(database, mutex_) {
    database.waitForOthers(job); // Giving up would lose what has been measured.
    std::ranges::stable_sort(tasks_, std::greater(), &Task::cost);
    tasks_.resize(std::min<size_t>(tasks_.size(), options.top.value_or(count(tasks_))));
    if (options.search.config && (tasks_.size() != 1 || options.search.baselineOnly)) {
        throw InputError(
            "--config is for one kernel, which --kernel names, and does not go with --baseline-only");
    }
}

void Tuner::work(DeviceGroup& group, ActiveSlot& active) {
    Bench& bench = active.bench;
    const DeviceInfo& device = bench.device();
    buildAhead(group, bench); // While the device is opened.
    const bool needsCopyRate = !tasks_.empty() && !knowsCopyRate(device);
    if (needsCopyRate) {
        prepareCopyRate(bench);
    }
    Setup setup = style_.setup(bench);
    setup.isBitwise = options_.search.bitwise;
    std::unique_lock lock(mutex_);
    addOnce(report_.setups, setup);
    if (setup.timer == "events") {
        job_.warn(device.name +
                  " is timed by CUDA events and not by CUPTI, which adds a few µs to each time");
    }
    // Many, so that the cores have work while searches wait for the device. A budget is better spent
    // on finishing the costliest.
    const int searches = options_.budgetSeconds ? bench.pool().processes() / 2 : bench.pool().processes() * 4;
    const auto neighbours = std::ranges::count(group.activeSlots, active.lease.connection,
                                               [](const auto& each) { return each->lease.connection; });
    const int share =
        std::min(searches / static_cast<int>(neighbours), count(tasks_) / count(report_.workers));
    lock.unlock();
    std::vector<std::future<void>> lanes(style_.interleaves && !device.target.isCpu() ? std::max(share, 1)
                                                                                      : 1);
    std::ranges::generate(
        lanes, [&] { return std::async(std::launch::async, [&] { workInLane(group, active, setup); }); });
    std::ranges::for_each(lanes, &std::future<void>::get);
    if (needsCopyRate && !shouldStop()) {
        addCopyRate(bench);
    }
}

void Tuner::workInLane(DeviceGroup& group, ActiveSlot& active, const Setup& setup) {
    while (const auto task = takeTask(group, active)) {
        try {
            buildAhead(group, active.bench);
            tune(*task, group, active, setup);
        } catch (...) {
            active.hasFailed = true;
            // After its trials, so that whoever takes over finds them.
            recorder_.add([this, &group, task = *task] {
                return [this, &group, task] {
                    group.backlog.giveBack(task);
                    backlogChanged_.notify_all();
                };
            });
            throw;
        }
        const std::scoped_lock lock(mutex_);
        group.backlog.finish();
        ++report_.workers[active.slot].kernels;
        listener_.onWorkers(report_.workers);
        backlogChanged_.notify_all();
    }
}

bool Tuner::knowsCopyRate(const DeviceInfo& device) {
    const std::scoped_lock lock(mutex_);
    return !options_.fresh &&
           latestCopyRate(database_, device.model, device.uuid).value_or(CopyRate()).deviceUuid ==
               device.uuid;
}

void Tuner::addCopyRate(Bench& bench) {
    try {
        recorder_.add([this, rate = measureCopyRate(bench, job_)] {
            saveCopyRate(database_, rate);
            return [] {};
        });
    } catch (const WorkError& error) {
        const std::scoped_lock lock(mutex_);
        job_.warn(
            fmt::format("the copy rate of {} could not be measured: {}", bench.device().name, error.what()));
    }
}

/// With none waiting it stays at hand, in case another device is lost.
std::optional<size_t> Tuner::takeTask(DeviceGroup& group, ActiveSlot& active) {
    std::unique_lock lock(mutex_);
    // Even the smallest budget gives the costliest kernel's starting time.
    while (!group.backlog.isDone() && !active.hasFailed && !job_.stopped() &&
           !(group.backlog.hasBegun() && shouldStop())) {
        if (group.backlog.hasWaiting()) {
            return group.backlog.take(&active.bench.pool());
        }
        backlogChanged_.wait_for(lock, std::chrono::milliseconds(50));
    }
    return std::nullopt;
}

/// What the next searches will ask for first, as far as the cores have nothing better to do. What one host
/// builds is of no use to another, so each of several looks less far.
void Tuner::buildAhead(DeviceGroup& group, Bench& bench) {
    const Target& target = bench.device().target;
    std::unique_lock lock(mutex_);
    const auto own = std::ranges::count(group.activeSlots, &bench.pool(),
                                        [](const auto& each) { return &each->bench.pool(); });
    const size_t ahead = own == count(report_.workers) ? 3 * own + (group.backlog.hasBegun() ? 0 : 1) : own;
    auto positions = group.backlog.reserve(&bench.pool(), target.isCpu() || style_.interleaves ? 0 : ahead);
    const auto isFromHere = [&](const Measured<Outcome>& each) {
        return each.setup.deviceModel == bench.device().model && each.setup.cache == options_.search.cache;
    };
    std::erase_if(positions, [&](size_t position) {
        return !options_.fresh &&
               std::ranges::any_of(listOutcomes(database_, {.identity = tasks_[position].key}), isFromHere);
    });
    lock.unlock();
    for (const size_t position : positions) {
        const Tunable kernel = tasks_[position].tunable(bench, false, job_);
        bench.pool().prefetch(target, kernel.workload.reference.value_or(Routine()), 0);
        bench.pool().prefetch(target, kernel.candidate(kernel.start), 0);
        for (const Config& config : options_.search.baselineOnly ? std::vector<Config>()
                                                                 : neighboursOf(kernel.space, kernel.start)) {
            bench.pool().prefetch(target, kernel.candidate(config), 0);
        }
    }
}

Outcome Tuner::search(const Task& task, Bench& bench, const Setup& setup, const TrialSink& sink) {
    std::unique_lock lock(mutex_);
    const KnownResults known = options_.fresh ? KnownResults{ownTrials_[{task.key, setup}]}
                                              : knownResults(database_, task.key, setup);
    lock.unlock();
    const auto failure = [&](const std::exception& error) {
        return Outcome{.device = bench.device().name, .measuredAt = timestamp(), .note = error.what()};
    };
    try {
        try {
            return searchKernel(task.tunable(bench, false, job_), bench, options_.search, known, sink, job_);
        } catch (const ReferenceFaulted&) {
            return searchKernel(task.tunable(bench, true, job_), bench, options_.search, known, sink, job_);
        }
    } catch (const WorkError& error) {
        bench.confirm(job_);
        return failure(error);
    } catch (const std::logic_error& error) { // A fault of ours in one kernel, which need not end the others.
        return failure(error);
    }
}

void Tuner::tune(size_t position, DeviceGroup& group, ActiveSlot& active, Setup setup) {
    Bench& bench = active.bench;
    const Task& task = tasks_[position];
    setup.sizes = task.sizes;
    int trials = 0;
    const auto sink = [&](const Trial& given) {
        const std::string progress =
            fmt::format("[{}/{}] {} on {}, trial {}: {}: {}", position + 1, tasks_.size(), task.name,
                        bench.device().name, ++trials, given.config.toString(),
                        given.timing ? formatTime(given.timing->medianUs) : nameOf(given.status));
        active.hasMeasured = active.hasMeasured || given.id == 0;
        recorder_.add([this, &task, setup, progress, trial = given]() mutable {
            if (trial.id == 0 && !trial.disturbance.empty()) {
                warnOnce(trial.device + trial.disturbance,
                         fmt::format("{} is {}, so its times may be too high. Those trials are flagged, and "
                                     "the next search measures them again",
                                     trial.device, trial.disturbance));
            }
            const bool isNew = trial.id == 0;
            ++(isNew ? report_.newTrials : report_.knownTrials);
            trial.id = saveTrial(database_, task.run, task.key, setup, trial);
            if (isNew && options_.fresh) {
                ownTrials_[{task.key, setup}].push_back(trial);
            }
            return [this, &task, setup, progress, trial] {
                job_.progress(progress);
                listener_.onTrial(task.key, {setup, trial});
            };
        });
    };
    recorder_.add([this, &task, &group, setup, outcome = search(task, bench, setup, sink)] {
        // That a kernel cannot be run today takes nothing from what was found before.
        const auto earlier = listOutcomes(database_, {task.key, task.run, std::nullopt});
        const bool isKept = outcome.best || earlier.empty() || !earlier.back().result.best;
        if (isKept) {
            saveOutcome(database_, task.run, task.key, setup, outcome);
        }
        settled_ += outcome.complete || options_.search.config ? 1 : 0;
        if (outcome.best) {
            group.finished.insert(task.key);
        } else {
            report_.failures.push_back(fmt::format("{} of {}: {}", task.name, task.graph, outcome.note));
        }
        return [this, &task, setup, outcome, isKept] {
            if (isKept) {
                listener_.onOutcome(task.key, {setup, outcome});
            }
        };
    });
}

} // namespace fusebench
