#include "core/tuning/search.h"

#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/tuning/statistics.h"

#include <set>

namespace fusebench {
namespace {

/// A candidate that is this much slower than the best gets only its first few samples.
constexpr double clearLoss = 1.1;

class Search : public Evaluator {
public:
    Search(const Tunable& kernel, Bench& bench, const SearchOptions& options, const KnownResults& known,
           const TrialSink& sink, const Job& job)
        : kernel_(kernel), bench_(bench), options_(options), knownOutcome_(known.outcome), sink_(sink),
          job_(job) {
        for (const Trial& trial : known.trials) {
            // Memory that another program held, or a fault of the timer, says nothing about the config.
            if (trial.status != TrialStatus::OutOfMemory && trial.status != TrialStatus::TimerError) {
                known_[trial.config] = trial;
            }
        }
    }

    Outcome run() {
        std::vector<Config> starts{kernel_.start};
        append(starts, options_.maxAutotune ? kernel_.others : std::vector<Config>());
        Outcome outcome{.start = kernel_.start, .complete = false, .device = bench_.device().name};
        try {
            outcome.complete = descend(kernel_.space, starts, *this, options_.descent).complete;
        } catch (const Stopped&) {
            if (trials_.empty()) {
                throw;
            }
        }
        // A winner of a wider search stays in the running, though this one did not come by it.
        if (knownOutcome_ && knownOutcome_->best && known_.contains(*knownOutcome_->best) &&
            std::none_of(trials_.begin(), trials_.end(),
                         [&](const Trial& trial) { return trial.config == knownOutcome_->best; })) {
            evaluate(*knownOutcome_->best);
        }
        const std::vector<Config> finalists = chooseFinalists(kernel_.start, trials_);
        const auto wasTimed = [&](const Config& config) {
            return knownOutcome_->timingOf(config).has_value();
        };
        if (knownOutcome_ && !measuredAny_ && std::all_of(finalists.begin(), finalists.end(), wasTimed)) {
            knownOutcome_->complete = knownOutcome_->complete || outcome.complete;
            return *knownOutcome_;
        }
        outcome.finalists = retime(finalists);
        outcome.measuredAt = timestamp();
        judgeFinalists(outcome);
        return outcome;
    }

    std::optional<double> evaluate(const Config& config) override {
        const Trial& trial =
            trials_.emplace_back(known_.contains(config) ? known_.at(config) : measure(config));
        sink_(trial);
        if (!trial.timing) {
            return std::nullopt;
        }
        fastestUs_ = std::min(fastestUs_.value_or(trial.timing->medianUs), trial.timing->medianUs);
        return trial.timing->medianUs;
    }

    void prefetch(const std::vector<Config>& configs) override {
        for (const Config& config : configs) {
            if (!known_.contains(config) && prefetched_.insert(config).second) {
                bench_.pool().prefetch(bench_.device().target, kernel_.candidate(config),
                                       BuildPool::Urgency::Soon);
            }
        }
    }

    bool shouldStop() const override { return job_.stopped() || options_.isPastDeadline(); }

private:
    Trial blankTrial(const Config& config) const {
        return {.config = config,
                .device = bench_.device().name,
                .deviceUuid = bench_.device().uuid,
                .measuredAt = timestamp()};
    }

    Trial measure(const Config& config) {
        const BuiltRoutine built =
            bench_.pool().build(bench_.device().target, kernel_.candidate(config), job_);
        Trial trial = blankTrial(config);
        trial.resources = built.resources;
        measuredAny_ = true;
        if (!built.routine) {
            trial.status = TrialStatus::CompileError;
            trial.message = built.error;
            return trial;
        }
        const Sampling brief{options_.cache, fewestSamples, 25, 0.25,
                             fastestUs_ ? std::optional(*fastestUs_ * clearLoss) : std::nullopt};
        const MeasureReply reply = bench_.measure(kernel_.workload, {*built.routine}, brief, job_);
        trial.status = reply.status;
        trial.message = reply.message;
        if (reply.status == TrialStatus::Ok) {
            applyReport(reply.reports.at(0), trial);
        }
        return trial;
    }

    static void applyReport(const CandidateReport& report, Trial& trial) {
        trial.occupancy = report.occupancy;
        trial.peakBytes = report.peakBytes;
        trial.samplesUs = report.samplesUs;
        if (anyWrong(report.comparisons)) {
            trial.status = TrialStatus::WrongOutput;
            trial.message = describeWrong(report.comparisons);
        } else {
            trial.timing = summarize(report.samplesUs);
        }
    }

    /// Checks the finalists once more, and times them interleaved, so that drift touches all alike.
    std::vector<Finalist> retime(const std::vector<Config>& configs) {
        const Job unstoppable; // This is what makes the best so far trustworthy.
        std::vector<Routine> routines;
        for (const Config& config : configs) {
            bench_.pool().prefetch(bench_.device().target, kernel_.candidate(config),
                                   BuildPool::Urgency::Now);
        }
        for (const Config& config : configs) {
            BuiltRoutine built =
                bench_.pool().build(bench_.device().target, kernel_.candidate(config), unstoppable);
            if (!built.routine) {
                throw WorkError(config.toString() + " no longer compiles: " + built.error);
            }
            routines.push_back(std::move(*built.routine));
        }
        std::vector<Finalist> finalists;
        if (routines.empty()) {
            return finalists;
        }
        const MeasureReply reply = bench_.measure(kernel_.workload, routines,
                                                  {options_.cache, 7, 101, 1.0, std::nullopt}, unstoppable);
        if (reply.status != TrialStatus::Ok) {
            throw WorkError("the final timing failed: " + reply.message);
        }
        for (size_t i = 0; i < configs.size(); ++i) {
            Trial trial = blankTrial(configs[i]);
            applyReport(reply.reports.at(i), trial);
            if (trial.timing) {
                finalists.push_back({configs[i], *trial.timing});
            } else {
                sink_(trial); // Right once and wrong now: a race, which must be on record.
            }
        }
        return finalists;
    }

    const Tunable& kernel_;
    Bench& bench_;
    const SearchOptions& options_;
    std::map<Config, Trial> known_;
    std::optional<Outcome> knownOutcome_;
    const TrialSink& sink_;
    const Job& job_;
    std::vector<Trial> trials_;
    std::set<Config> prefetched_;
    std::optional<double> fastestUs_;
    bool measuredAny_ = false;
};

} // namespace

Outcome searchKernel(const Tunable& kernel, Bench& bench, const SearchOptions& options,
                     const KnownResults& known, const TrialSink& sink, const Job& job) {
    return Search(kernel, bench, options, known, sink, job).run();
}

} // namespace fusebench
