#include "core/batch/call_timer.h"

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

CallTimer::CallTimer(Database& database, Bench& bench, CachePolicy cache, const Job& job)
    : database_(database), bench_(bench), job_(job),
      setup_(bench.setup(generatorVersion(bench.device().target), cache, job)) {}

std::vector<CallTime> CallTimer::time(const std::vector<Work>& calls, RowId run) {
    const Target& target = bench_.device().target;
    std::vector<Tunable> tunables;
    std::set<std::string> devices; // That took, or will take, the times.
    for (const Work& work : calls) {
        const Tunable& call = tunables.emplace_back(tunableWork(work, target));
        const auto trials = knownResults(database_, call.identity, setup_).trials;
        devices.insert(trials.empty() ? bench_.device().uuid : trials.back().deviceUuid);
        if (trials.empty()) {
            bench_.pool().prefetch(target, call.workload.reference.value_or(Routine()), -count(tunables));
            bench_.pool().prefetch(target, call.candidate(call.start), -count(tunables));
        }
    }
    std::vector<CallTime> times;
    for (size_t i = 0; i < calls.size(); ++i) {
        job_.progress(
            fmt::format("Measuring step {} of {} on {}", i + 1, calls.size(), bench_.device().name));
        const bool isTemplate = calls[i].kernel && calls[i].kernel->strategy.kind == KernelKind::Template;
        KnownResults known = knownResults(database_, tunables[i].identity, setup_);
        // The calls' times are compared, so they must all be one GPU's.
        if (devices.size() > 1 && !known.trials.empty() &&
            known.trials.back().deviceUuid != bench_.device().uuid) {
            known = {};
        }
        times.push_back(isTemplate ? tune(tunables[i], known, run)
                                   : timeStart(tunables[i], known.trials, run));
    }
    return times;
}

CallTime CallTimer::timeStart(const Tunable& call, const std::vector<Trial>& known, RowId run) {
    const Trial* earlier = latestOf(known, call.start);
    Trial trial = earlier != nullptr ? *earlier : blankTrial(call.start, bench_.device());
    if (earlier == nullptr) {
        const BuiltRoutine built =
            bench_.pool().build(bench_.device().target, call.candidate(call.start), job_);
        const MeasureReply reply = built.routine
                                       ? bench_.measure(call.workload, {*built.routine},
                                                        {setup_.cache, 7, 51, 0.1, std::nullopt}, job_)
                                       : MeasureReply{.status = built.failure, .message = built.error};
        trial.resources = built.resources;
        trial.status = reply.status;
        trial.message = reply.message;
        trial.disturbance = reply.disturbance;
        if (reply.status == TrialStatus::Ok) {
            applyReport(reply.reports.at(0), call.workload, trial);
        }
    }
    keep(trial, call, run);
    return {trial.timing, trial.config, trial.resources, trial.message};
}

CallTime CallTimer::tune(const Tunable& call, const KnownResults& known, RowId run) {
    std::map<Config, Resources> resources;
    const auto sink = [&](const Trial& trial) {
        keep(trial, call, run);
        resources[trial.config] = trial.resources;
    };
    const Outcome outcome =
        searchKernel(call, bench_, {.maxAutotune = true, .cache = setup_.cache}, known, sink, job_);
    saveOutcome(database_, run, call.identity, setup_, outcome);
    if (job_.stopped()) {
        throw Stopped();
    }
    const Config best = outcome.best.value_or(outcome.start);
    return {outcome.timingOf(outcome.best), best, resources[best], outcome.best ? "" : outcome.note};
}

void CallTimer::keep(const Trial& trial, const Tunable& call, RowId run) {
    saveTrial(database_, run, call.identity, setup_, trial);
    if (trial.id == 0 && !trial.disturbance.empty() && !hasWarned_) {
        hasWarned_ = true;
        job_.warn(fmt::format("{} is {}, so its times may be too high", trial.device, trial.disturbance));
    }
}

Compilation CallTimer::settle(const Graph& graph, PlanInputs inputs, RowId run) {
    inputs.costs.clear();
    inputs.measuredOn = setup_.describe();
    for (;;) {
        Compilation compilation = compile(graph, inputs, job_);
        if (compilation.questions.empty()) {
            return compilation;
        }
        for (size_t i = 0; const CallTime& call : time(compilation.questions, run)) {
            inputs.costs[compilation.questions[i++].identity] = {
                call.timing.value_or(Timing()).medianUs, call.resources.spillStoreBytes,
                call.config.toString(), call.timing ? "" : (call.failure.empty() ? "no time" : call.failure)};
        }
    }
}

void CallTimer::measure(WhatIf& whatIf) {
    std::vector<Work> calls;
    for (const WhatIf::Side& side : whatIf.sides) {
        std::ranges::transform(side.changed, std::back_inserter(calls), &ChangedCalls::work);
    }
    const auto times = time(calls, whatIf.graph.run.id);
    for (size_t next = 0; WhatIf::Side & side : whatIf.sides) {
        std::ranges::for_each(side.changed, [&](ChangedCalls& each) { each.time = times[next++]; });
    }
    whatIf.measuredOn = setup().describe();
}

} // namespace fusebench
