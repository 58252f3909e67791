#include "core/tuning/finals.h"

#include "core/support/text.h"
#include "core/tuning/statistics.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// A trial for each config. Throws WorkError if they cannot all be run.
std::vector<Trial> timeTogether(const OtherSizes& sizes, const std::vector<Config>& configs, Bench& bench,
                                const Sampling& sampling) {
    const Job unstoppable;
    const Target& target = bench.device().target;
    for (const Config& config : configs) {
        bench.pool().prefetch(target, sizes.candidate(config), BuildPool::atOnce);
    }
    std::vector<Routine> routines;
    for (const Config& config : configs) {
        BuiltRoutine built = bench.pool().build(target, sizes.candidate(config), unstoppable);
        if (!built.routine) {
            throw WorkError(config.toString() + " no longer compiles: " + built.error);
        }
        routines.push_back(std::move(*built.routine));
    }
    const MeasureReply reply = bench.measureUndisturbed(sizes.workload, routines, sampling, unstoppable);
    if (reply.status != TrialStatus::Ok) {
        throw WorkError("the final timing failed: " + reply.message);
    }
    std::vector<Trial> trials;
    for (size_t i = 0; i < configs.size(); ++i) {
        applyReport(reply.reports.at(i), sizes.workload,
                    trials.emplace_back(blankTrial(configs[i], bench.device())));
        trials.back().disturbance = reply.disturbance;
    }
    return trials;
}

void judgeOverAllSizes(const Tunable& kernel, const Timing& start, const std::vector<Finalist>& winners,
                       Bench& bench, CachePolicy cache, Outcome& outcome) {
    std::vector<Config> configs{outcome.start};
    std::vector<double> totalsUs{kernel.launches * start.medianUs};
    for (const auto& [config, timing] : winners) {
        configs.push_back(config);
        totalsUs.push_back(kernel.launches * timing.medianUs);
    }
    std::string cause = "slower in total over the kernel's launches";
    try {
        for (const OtherSizes& sizes : kernel.otherSizes) {
            const auto trials = timeTogether(sizes, configs, bench, {cache, 7, 51, 0.25, std::nullopt});
            for (size_t i = 0; i < trials.size(); ++i) {
                const auto& timing = trials[i].timing;
                totalsUs[i] +=
                    timing ? sizes.launches * timing->medianUs : std::numeric_limits<double>::infinity();
                cause = timing ? cause : "wrong with other sizes: " + trials[i].message;
            }
        }
    } catch (const WorkError& error) {
        totalsUs.resize(1);
        cause = fmt::format("not checked with the kernel's other sizes: {}", error.what());
    }
    const Config& best = configs[std::min_element(totalsUs.begin(), totalsUs.end()) - totalsUs.begin()];
    if (best == outcome.start) {
        outcome.verdict = Outcome::Verdict::StartKept;
        outcome.note =
            fmt::format("{} is faster on the costliest launch, but {}", configs.at(1).toString(), cause);
    }
    outcome.best = best;
}

} // namespace

Trial blankTrial(const Config& config, const DeviceInfo& device) {
    return {
        .config = config, .device = device.name, .deviceUuid = device.uuid, .measuredAt = preciseTimestamp()};
}

void applyReport(const CandidateReport& report, const Workload& workload, Trial& trial) {
    trial.occupancy = report.occupancy;
    trial.peakBytes = report.peakBytes;
    trial.tuningPeakBytes = report.tuningPeakBytes;
    trial.hostBytes = report.hostBytes;
    trial.samplesUs = report.samplesUs;
    if (anyWrong(report.comparisons)) {
        trial.status = TrialStatus::WrongOutput;
        trial.message = describeWrong(report.comparisons, workload.check);
    } else {
        trial.timing = summarize(report.samplesUs);
    }
}

void runFinals(const Tunable& kernel, const std::vector<Config>& configs, Bench& bench, CachePolicy cache,
               const TrialSink& sink, Outcome& outcome) {
    const OtherSizes own{kernel.launches, kernel.workload, kernel.candidate};
    const auto trials = configs.empty()
                            ? std::vector<Trial>()
                            : timeTogether(own, configs, bench, {cache, 7, 101, 0.5, std::nullopt});
    for (const Trial& trial : trials) {
        if (!trial.timing) {
            sink(trial); // Right once and wrong now: a race, which must be on record.
        }
    }
    outcome.measuredAt = timestamp();
    judgeFinalists(trials, outcome);
    const auto start = outcome.timingOf(outcome.start);
    if (start && outcome.verdict == Outcome::Verdict::Improved && !kernel.otherSizes.empty()) {
        judgeOverAllSizes(kernel, *start, clearWinners(outcome.start, trials), bench, cache, outcome);
    }
    if (!trials.empty() && !trials[0].disturbance.empty()) {
        outcome.isDisturbed = true;
        outcome.addNote("at the final timing, the GPU was " + trials[0].disturbance);
    }
}

} // namespace fusebench
