#include "core/workbench/step_timer.h"

#include "core/compiler/executable.h"
#include "core/compiler/generator_version.h"
#include "core/tuning/finals.h"
#include "core/tuning/search.h"

#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

const Trial* latestOf(const std::vector<Trial>& trials, const Config& config) {
    const auto found = std::find_if(trials.rbegin(), trials.rend(), [&](const Trial& trial) {
        return trial.config == config && !mayWorkNextTime(trial) &&
               (trial.timing || trial.status == TrialStatus::CompileError ||
                trial.status == TrialStatus::WrongOutput);
    });
    return found == trials.rend() ? nullptr : &*found;
}

} // namespace

StepTimer::StepTimer(Database& database, Bench& bench, CachePolicy cache, const Job& job)
    : database_(database), bench_(bench), job_(job),
      setup_(bench.setup(generatorVersion(bench.device().target), cache, job)) {}

std::vector<StepTime> StepTimer::time(const std::vector<Work>& steps, RowId run) {
    const Target& target = bench_.device().target;
    std::vector<Tunable> tunables;
    std::set<std::string> devices; // That took, or will take, the times.
    for (const Work& work : steps) {
        const Tunable& step = tunables.emplace_back(tunableWork(work, target));
        const auto trials = knownResults(database_, step.identity, setup_).trials;
        devices.insert(trials.empty() ? bench_.device().uuid : trials.back().deviceUuid);
        if (trials.empty()) {
            bench_.pool().prefetch(target, step.workload.reference.value_or(Routine()), -count(tunables));
            bench_.pool().prefetch(target, step.candidate(step.start), -count(tunables));
        }
    }
    std::vector<StepTime> times;
    for (size_t i = 0; i < steps.size(); ++i) {
        job_.progress(
            fmt::format("Measuring step {} of {} on {}", i + 1, steps.size(), bench_.device().name));
        const bool isTemplate = steps[i].kernel && steps[i].kernel->strategy.kind == KernelKind::Template;
        KnownResults known = knownResults(database_, tunables[i].identity, setup_);
        // The steps' times are compared, so they must all be one GPU's.
        if (devices.size() > 1 && !known.trials.empty() &&
            known.trials.back().deviceUuid != bench_.device().uuid) {
            known = {};
        }
        times.push_back(isTemplate ? tune(tunables[i], known, run)
                                   : timeStart(tunables[i], known.trials, run));
    }
    return times;
}

StepTime StepTimer::timeStart(const Tunable& step, const std::vector<Trial>& known, RowId run) {
    const Trial* earlier = latestOf(known, step.start);
    Trial trial = earlier != nullptr ? *earlier : blankTrial(step.start, bench_.device());
    if (earlier == nullptr) {
        const BuiltRoutine built =
            bench_.pool().build(bench_.device().target, step.candidate(step.start), job_);
        const MeasureReply reply =
            built.routine ? bench_.measure(step.workload, {*built.routine},
                                           {setup_.cache, 7, 51, 0.1, std::nullopt}, job_)
                          : MeasureReply{.status = TrialStatus::CompileError, .message = built.error};
        trial.resources = built.resources;
        trial.status = reply.status;
        trial.message = reply.message;
        trial.disturbance = reply.disturbance;
        if (reply.status == TrialStatus::Ok) {
            applyReport(reply.reports.at(0), step.workload, trial);
        }
    }
    keep(trial, step, run);
    return {trial.timing, trial.config, trial.resources, trial.message};
}

StepTime StepTimer::tune(const Tunable& step, const KnownResults& known, RowId run) {
    std::map<Config, Resources> resources;
    const auto sink = [&](const Trial& trial) {
        keep(trial, step, run);
        resources[trial.config] = trial.resources;
    };
    const Outcome outcome =
        searchKernel(step, bench_, {.maxAutotune = true, .cache = setup_.cache}, known, sink, job_);
    saveOutcome(database_, run, step.identity, setup_, outcome);
    if (job_.stopped()) {
        throw Stopped();
    }
    const Config best = outcome.best.value_or(outcome.start);
    return {outcome.timingOf(outcome.best), best, resources[best], outcome.best ? "" : outcome.note};
}

void StepTimer::keep(const Trial& trial, const Tunable& step, RowId run) {
    saveTrial(database_, run, step.identity, setup_, trial);
    if (trial.id == 0 && !trial.disturbance.empty() && !hasWarned_) {
        hasWarned_ = true;
        job_.warn(fmt::format("{} is {}, so its times may be too high", trial.device, trial.disturbance));
    }
}

Compilation StepTimer::settle(const Graph& graph, PlanInputs inputs, RowId run) {
    inputs.costs.clear();
    inputs.measuredOn = setup_.describe();
    for (;;) {
        Compilation compilation = compile(graph, inputs, job_);
        if (compilation.questions.empty()) {
            return compilation;
        }
        for (size_t i = 0; const StepTime& step : time(compilation.questions, run)) {
            inputs.costs[compilation.questions[i++].identity] = {
                step.timing.value_or(Timing()).medianUs, step.resources.spillStoreBytes,
                step.config.toString(), step.timing ? "" : (step.failure.empty() ? "no time" : step.failure)};
        }
    }
}

} // namespace fusebench
