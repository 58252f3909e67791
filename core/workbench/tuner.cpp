#include "core/workbench/tuner.h"

#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/tuning/copy_rate.h"

#include <fmt/core.h>
#include <future>

namespace fusebench {

Tuner::Tuner(Database& database, BuildPool& pool, std::vector<Task> tasks, TuningStyle style,
             const TuneOptions& options, const Job& job, const TuneListener& listener)
    : database_(database), pool_(pool), tasks_(std::move(tasks)), style_(std::move(style)), options_(options),
      job_(job), listener_(listener), recorder_(database, mutex_) {
    std::ranges::stable_sort(tasks_, std::greater(), &Task::cost);
    tasks_.resize(std::min<size_t>(tasks_.size(), options.top.value_or(count(tasks_))));
    if (options.search.config && (tasks_.size() != 1 || options.search.baselineOnly)) {
        throw InputError(
            "--config is for one kernel, which --kernel names, and does not go with --baseline-only");
    }
}

TuneReport Tuner::run(const std::vector<DeviceInfo>& devices) {
    for (const DeviceInfo& device : devices) {
        fleets_[device.model + device.toolchain].benches.emplace_back(device, pool_, options_.timeoutSeconds);
    }
    report_.kernels = count(tasks_) * count(fleets_);
    std::vector<std::future<void>> benches;
    for (auto& entry : fleets_) {
        for (Bench& bench : entry.second.benches) {
            benches.push_back(std::async(std::launch::async,
                                         [this, &fleet = entry.second, &bench] { work(fleet, bench); }));
        }
    }
    for (auto& bench : benches) {
        bench.get();
    }
    recorder_.flush();
    report_.unfinished = report_.kernels - settled_;
    return std::move(report_);
}

bool Tuner::shouldStop() {
    return job_.stopped() || options_.search.isPastDeadline() || recorder_.hasFailed();
}

void Tuner::work(Fleet& fleet, Bench& bench) {
    try {
        {
            const std::scoped_lock lock(mutex_);
            buildAhead(fleet, bench); // While the device is opened.
        }
        const bool needsCopyRate = !tasks_.empty() && !knowsCopyRate(bench.device());
        if (needsCopyRate) {
            prepareCopyRate(bench);
        }
        Setup setup = style_.setup(bench);
        setup.isBitwise = options_.search.bitwise;
        {
            const std::scoped_lock lock(mutex_);
            addOnce(report_.setups, setup);
            if (setup.timer == "events") {
                job_.warn(bench.device().name +
                          " is timed by CUDA events and not by CUPTI, which adds a few µs to each time");
            }
        }
        const auto lane = [&] {
            for (auto task = takeTask(fleet, bench); task; task = takeTask(fleet, bench)) {
                tune(*task, fleet, bench, setup);
            }
        };
        // Many, so that the cores have work while searches wait for the device. A budget is better spent
        // on finishing the costliest.
        const int searches = options_.budgetSeconds ? pool_.processes() / 2 : pool_.processes() * 4;
        const int share = std::min(searches, count(tasks_)) / count(fleet.benches);
        std::vector<std::future<void>> lanes(
            style_.interleaves && !bench.device().target.isCpu() ? std::max(share, 1) : 1);
        std::ranges::generate(lanes, [&] { return std::async(std::launch::async, lane); });
        for (auto& each : lanes) {
            each.get();
        }
        if (needsCopyRate && !shouldStop()) {
            addCopyRate(bench);
        }
    } catch (const Stopped&) { // NOLINT(bugprone-empty-catch): what was measured is stored.
    } catch (const WorkError& error) {
        const std::scoped_lock lock(mutex_);
        addOnce(report_.failures, std::string(error.what()));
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

std::optional<size_t> Tuner::takeTask(Fleet& fleet, Bench& bench) {
    const std::scoped_lock lock(mutex_);
    // Even the smallest budget gives the costliest kernel's starting time.
    if (fleet.nextTask == tasks_.size() || job_.stopped() || (fleet.nextTask > 0 && shouldStop())) {
        return std::nullopt;
    }
    buildAhead(fleet, bench);
    return fleet.nextTask++;
}

/// What the next searches will ask for first, as far as the cores have nothing better to do.
void Tuner::buildAhead(Fleet& fleet, Bench& bench) {
    const Target& target = bench.device().target;
    const size_t ahead =
        target.isCpu() || style_.interleaves ? 0 : fleet.nextTask + 1 + 3 * fleet.benches.size();
    for (; fleet.prefetched < std::min(ahead, tasks_.size()); ++fleet.prefetched) {
        const Task& task = tasks_[fleet.prefetched];
        const auto isFromHere = [&](const Measured<Outcome>& each) {
            return each.setup.deviceModel == bench.device().model &&
                   each.setup.cache == options_.search.cache;
        };
        if (!options_.fresh &&
            std::ranges::any_of(listOutcomes(database_, {.identity = task.key}), isFromHere)) {
            continue;
        }
        const Tunable kernel = task.tunable(bench, false, job_);
        pool_.prefetch(target, kernel.workload.reference.value_or(Routine()), 0);
        pool_.prefetch(target, kernel.candidate(kernel.start), 0);
        for (const Config& config : options_.search.baselineOnly ? std::vector<Config>()
                                                                 : neighboursOf(kernel.space, kernel.start)) {
            pool_.prefetch(target, kernel.candidate(config), 0);
        }
    }
}

KnownResults Tuner::knownAbout(const Task& task, const Setup& setup) const {
    return options_.fresh ? KnownResults() : knownResults(database_, task.key, setup);
}

Outcome Tuner::search(const Task& task, Bench& bench, const Setup& setup, const TrialSink& sink) {
    std::unique_lock lock(mutex_);
    const KnownResults known = knownAbout(task, setup);
    lock.unlock();
    try {
        try {
            return searchKernel(task.tunable(bench, false, job_), bench, options_.search, known, sink, job_);
        } catch (const ReferenceFaulted&) {
            Outcome outcome =
                searchKernel(task.tunable(bench, true, job_), bench, options_.search, known, sink, job_);
            outcome.addNote("random indices made it fault, so it was timed with every integer 0");
            return outcome;
        }
    } catch (const WorkError& error) {
        return {.device = bench.device().name, .measuredAt = timestamp(), .note = error.what()};
    }
}

void Tuner::tune(size_t position, Fleet& fleet, Bench& bench, Setup setup) {
    const Task& task = tasks_[position];
    setup.sizes = task.sizes;
    int trials = 0;
    const auto sink = [&](const Trial& given) {
        const std::string progress =
            fmt::format("[{}/{}] {} on {}, trial {}: {}: {}", position + 1, tasks_.size(), task.name,
                        bench.device().name, ++trials, given.config.toString(),
                        given.timing ? formatTime(given.timing->medianUs) : nameOf(given.status));
        recorder_.add([this, &task, setup, progress, trial = given]() mutable {
            ++(trial.id == 0 ? report_.newTrials : report_.knownTrials);
            trial.id = saveTrial(database_, task.run, task.key, setup, trial);
            return [this, &task, setup, progress, trial] {
                job_.progress(progress);
                listener_.onTrial(task.key, {setup, trial});
            };
        });
    };
    recorder_.add([this, &task, &fleet, setup, outcome = search(task, bench, setup, sink)] {
        // That a kernel cannot be run today takes nothing from what was found before.
        const auto earlier = listOutcomes(database_, {task.key, task.run, std::nullopt});
        const bool isKept = outcome.best || earlier.empty() || !earlier.back().result.best;
        if (isKept) {
            saveOutcome(database_, task.run, task.key, setup, outcome);
        }
        settled_ += outcome.complete || options_.search.config ? 1 : 0;
        if (outcome.best) {
            fleet.finished.insert(task.key);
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
