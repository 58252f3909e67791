#include "core/workbench/tuning.h"

#include "core/compiler/executable.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/workbench/devices.h"
#include "core/workbench/running.h"

#include <fmt/core.h>
#include <future>
#include <set>

namespace fusebench {
namespace {

/// One distinct kernel, as the first graph that has it names it.
struct Task {
    const Subject* subject = nullptr;
    int kernel = 0;
    int64_t bytes = 0; ///< Over all its launches, in all the graphs.

    const Kernel& about() const { return subject->compilation.plan.kernels[kernel]; }
};

std::vector<Task> chooseTasks(const Batch& batch, std::optional<int> top) {
    std::vector<Task> tasks;
    std::map<std::string, size_t> positions;
    for (const Subject& subject : batch.subjects()) {
        const Plan& plan = subject.compilation.plan;
        for (const int kernel : batch.wantedKernels(subject)) {
            const auto [entry, isNew] = positions.emplace(plan.kernels[kernel].identity, tasks.size());
            if (isNew) {
                tasks.push_back({&subject, kernel});
            }
            tasks[entry->second].bytes += plan.kernels[kernel].bytesMoved.value_or(0) * plan.stepsOf(kernel);
        }
    }
    std::stable_sort(tasks.begin(), tasks.end(),
                     [](const Task& a, const Task& b) { return a.bytes > b.bytes; });
    tasks.resize(std::min<size_t>(tasks.size(), top.value_or(count(tasks))));
    return tasks;
}

/// Devices whose times can stand in for each other.
struct Fleet {
    std::deque<Bench> benches;
    size_t nextTask = 0;
    size_t prefetched = 0;
    std::set<std::string> finished; ///< By identity.
};

class Tuner {
public:
    Tuner(Batch& batch, const TuneOptions& options, const Job& job, const TuneListener& listener)
        : batch_(batch), options_(options), job_(job), listener_(listener),
          tasks_(chooseTasks(batch, options.top)) {}

    TuneReport run(const std::vector<DeviceInfo>& devices) {
        for (const DeviceInfo& device : devices) {
            fleets_[device.model + device.toolchain].benches.emplace_back(device, pool_,
                                                                          options_.timeoutSeconds);
        }
        report_.kernels = count(tasks_) * count(fleets_);
        std::vector<std::future<void>> lanes;
        for (auto& entry : fleets_) {
            for (Bench& bench : entry.second.benches) {
                lanes.push_back(std::async(std::launch::async,
                                           [this, &fleet = entry.second, &bench] { work(fleet, bench); }));
            }
        }
        for (auto& lane : lanes) {
            lane.get();
        }
        report_.unfinished = report_.kernels - settled_;
        report_.plans = batch_.reports();
        for (size_t i = 0; i < report_.plans.size(); ++i) {
            report_.plans[i].executions.clear();
            for (auto& entry : fleets_) {
                checkPlan(batch_.subjects()[i], entry.second, report_.plans[i]);
            }
        }
        return std::move(report_);
    }

private:
    bool shouldStop() const { return job_.stopped() || options_.search.isPastDeadline(); }

    Setup setupOf(Bench& bench) const { return bench.setup(generatorVersion(), options_.search.cache, job_); }

    void work(Fleet& fleet, Bench& bench) {
        try {
            const Setup setup = setupOf(bench);
            announce(bench, setup);
            for (auto task = takeTask(fleet, bench, setup); task; task = takeTask(fleet, bench, setup)) {
                tune(*task, fleet, bench, setup);
            }
        } catch (const Stopped&) { // NOLINT(bugprone-empty-catch): what was measured is stored.
        } catch (const WorkError& error) {
            const std::scoped_lock lock(mutex_);
            report_.failures.emplace_back(error.what());
        }
    }

    void announce(const Bench& bench, const Setup& setup) {
        const std::scoped_lock lock(mutex_);
        addOnce(report_.setups, setup);
        if (setup.timer == "events") {
            job_.warn(bench.device().name +
                      " is timed by CUDA events and not by CUPTI, which adds a few µs to each time");
        }
    }

    /// While a device works on one kernel, idle cores build the first candidates of the next ones.
    std::optional<size_t> takeTask(Fleet& fleet, const Bench& bench, const Setup& setup) {
        const std::scoped_lock lock(mutex_);
        // Even the smallest budget gives the costliest kernel's starting time.
        if (fleet.nextTask == tasks_.size() || job_.stopped() || (fleet.nextTask > 0 && shouldStop())) {
            return std::nullopt;
        }
        const Target& target = bench.device().target;
        const size_t ahead = target.isCpu() ? 0 : 3 * fleet.benches.size();
        for (; fleet.prefetched < std::min(fleet.nextTask + 1 + ahead, tasks_.size()); ++fleet.prefetched) {
            const Task& task = tasks_[fleet.prefetched];
            if (knownAbout(task, setup).trials.empty()) {
                const Tunable kernel = tunableKernel(task.subject->compilation, task.kernel, target);
                pool_.prefetch(target, kernel.workload.reference.value_or(Routine()),
                               BuildPool::Urgency::Later);
                pool_.prefetch(target, kernel.candidate(kernel.start), BuildPool::Urgency::Later);
            }
        }
        return fleet.nextTask++;
    }

    KnownResults knownAbout(const Task& task, const Setup& setup) const {
        KnownResults known;
        if (!options_.fresh) {
            const ResultFilter filter{task.about().identity, std::nullopt, setup};
            for (auto& trial : listTrials(batch_.database(), filter)) {
                known.trials.push_back(std::move(trial.result));
            }
            for (auto& outcome : listOutcomes(batch_.database(), filter)) {
                known.outcome = std::move(outcome.result);
            }
        }
        return known;
    }

    void tune(size_t position, Fleet& fleet, Bench& bench, const Setup& setup) {
        const Task& task = tasks_[position];
        const std::string& identity = task.about().identity;
        const RowId run = task.subject->record.run.id;
        std::unique_lock lock(mutex_);
        const KnownResults known = knownAbout(task, setup);
        lock.unlock();
        int trials = 0;
        const auto sink = [&](Trial trial) {
            const std::scoped_lock storing(mutex_);
            ++(trial.id == 0 ? report_.newTrials : report_.knownTrials);
            trial.id = saveTrial(batch_.database(), run, identity, setup, trial);
            job_.progress(
                fmt::format("[{}/{}] {} on {}, trial {}: {}: {}", position + 1, tasks_.size(),
                            task.about().name, bench.device().name, ++trials, trial.config.toString(),
                            trial.timing ? formatTime(trial.timing->medianUs) : nameOf(trial.status)));
            listener_.onTrial(identity, {setup, trial});
        };
        try {
            const Outcome outcome =
                searchKernel(tunableKernel(task.subject->compilation, task.kernel, bench.device().target),
                             bench, options_.search, known, sink, job_);
            lock.lock();
            saveOutcome(batch_.database(), run, identity, setup, outcome);
            listener_.onOutcome(identity, {setup, outcome});
            settled_ += outcome.complete ? 1 : 0;
            if (outcome.best) {
                fleet.finished.insert(identity);
            } else {
                report_.failures.push_back(fmt::format(
                    "no config of {} worked; `export trials` gives the causes", task.about().name));
            }
        } catch (const WorkError& error) {
            lock = lock.owns_lock() ? std::move(lock) : std::unique_lock(mutex_);
            ++settled_;
            report_.failures.push_back(
                fmt::format("{} of {}: {}", task.about().name, task.subject->title(), error.what()));
        }
    }

    void checkPlan(const Subject& subject, Fleet& fleet, PlanReport& report) {
        const Plan& plan = subject.compilation.plan;
        const auto wasTuned = [&](const Kernel& kernel) { return fleet.finished.contains(kernel.identity); };
        if (shouldStop() || plan.steps.empty() || whyNotRunnable(plan) ||
            !std::all_of(plan.kernels.begin(), plan.kernels.end(), wasTuned)) {
            return;
        }
        try {
            Bench& bench = fleet.benches.front();
            report.executions.push_back(
                checkWholePlan(batch_.database(), subject, bench, setupOf(bench), options_.fresh, job_));
            if (const auto complaint = complaintAbout(subject, report.executions.back().result)) {
                report_.failures.push_back(*complaint);
            }
        } catch (const Stopped&) {
            return;
        } catch (const WorkError& error) {
            job_.warn(fmt::format("the kernels of {} are checked, but not the plan as a whole: {}",
                                  subject.title(), error.what()));
        }
    }

    Batch& batch_;
    const TuneOptions& options_;
    const Job& job_;
    const TuneListener& listener_;
    const std::vector<Task> tasks_;
    BuildPool pool_;
    std::mutex mutex_; ///< Over the database, the callbacks and all that follows.
    std::map<std::string, Fleet> fleets_;
    TuneReport report_;
    int settled_ = 0;
};

} // namespace

TuneReport tuneKernels(const Request& request, const TuneOptions& options, const Job& job,
                       const TuneListener& listener) {
    TuneOptions timed = options;
    if (options.budgetSeconds) {
        timed.search.deadline =
            std::chrono::steady_clock::now() +
            std::chrono::milliseconds(static_cast<int64_t>(*options.budgetSeconds * 1000));
    }
    const auto devices = findDevices(options.devices);
    Batch batch(request, job);
    batch.compile(Batch::Inputs::OrEarlier);
    batch.store();
    for (const Subject& subject : batch.subjects()) {
        if (const std::string calls = describeLibraryCalls(subject.compilation.plan); !calls.empty()) {
            job.warn(fmt::format("{}: these ops cannot be compiled yet, so they are not tuned or timed: {}",
                                 subject.title(), calls));
        }
    }
    TuneReport report = Tuner(batch, timed, job, listener).run(devices);
    if (batch.leftOut() > 0) {
        report.failures.push_back(counted(batch.leftOut(), "graph") + " could not be compiled");
    }
    return report;
}

} // namespace fusebench
