#include "core/tuning/search.h"

#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/tuning/finals.h"
#include "core/tuning/statistics.h"

#include <cmath>
#include <fmt/core.h>

namespace fusebench {
namespace {

/// A candidate that is this much slower than the best gets only its first few samples.
constexpr double clearLoss = 1.1;
/// About how much less likely a config is to be needed than the one before it in a descent's forecast.
constexpr double forecastDecay = 0.8;

std::string describeOtherLaunches(const Tunable& kernel) {
    std::vector<std::string> parts;
    for (const OtherSizes& other : kernel.otherSizes) {
        parts.push_back(fmt::format("{}:{} at {}", other.launches, kernel.launches, other.sizes));
    }
    std::ranges::sort(parts);
    return join(parts, ", ");
}

/// A config that fails does so whoever else is on the GPU.
bool wasDisturbed(const Trial& trial) {
    return trial.timing && !trial.disturbance.empty();
}

/// A search that follows another GPU's times has come to a config that has none.
struct NeedsMeasuring : std::exception {};

/// Times are compared only if one GPU took them: the search's `home`. Of other GPUs' trials it keeps just
/// what each has settled by itself: that a config fails, that it loses clearly, and which is best.
class Search : public Evaluator {
public:
    Search(const Tunable& kernel, Bench& bench, const SearchOptions& options, const KnownResults& known,
           const std::string& home, const TrialSink& sink, const Job& job)
        : kernel_(kernel), bench_(bench), options_(options), knownOutcome_(known.outcome), sink_(sink),
          job_(job), turn_(bench.turn(), std::defer_lock), canMeasure_(home == bench.device().uuid) {
        std::map<std::string, std::pair<double, Config>> bests;
        const auto trusted = filtered(known.trials, [](const Trial& trial) { return !wasDisturbed(trial); });
        for (const Trial& trial : trusted) {
            if (trial.timing && trial.deviceUuid != home) {
                auto& best = bests.try_emplace(trial.deviceUuid, INFINITY, Config()).first->second;
                best = trial.timing->medianUs < best.first ? std::pair(trial.timing->medianUs, trial.config)
                                                           : best;
            } else if (!mayWorkNextTime(trial)) {
                known_[trial.config] = trial;
            }
        }
        for (const Trial& trial : trusted) {
            if (trial.timing && trial.deviceUuid != home &&
                trial.timing->medianUs > clearLoss * bests.at(trial.deviceUuid).first) {
                lostElsewhere_[trial.config] = trial;
            }
        }
        std::ranges::for_each(bests,
                              [&](const auto& entry) { addOnce(bestElsewhere_, entry.second.second); });
    }

    Outcome run() {
        const bool searches = kernel_.whyFixed.empty() && !options_.baselineOnly;
        std::vector<Config> starts{kernel_.start};
        if (kernel_.isStartOpen || options_.baselineOnly || options_.maxAutotune) {
            append(starts, kernel_.peers);
        }
        append(starts,
               options_.maxAutotune && kernel_.whyFixed.empty() ? kernel_.others : std::vector<Config>());
        if (options_.config) {
            addOnce(starts, (searches ? kernel_.space : Space()).edited(kernel_.start, *options_.config));
        }
        for (const Config& config : searches ? bestElsewhere_ : std::vector<Config>()) {
            addOnce(starts, config);
        }
        std::ranges::for_each(starts, [&](const Config& config) { lostElsewhere_.erase(config); });
        Outcome outcome{.complete = false,
                        .device = bench_.device().name,
                        .otherLaunches = describeOtherLaunches(kernel_),
                        .arch = target().arch,
                        .hasZeroIndices = !kernel_.whyZeroIndices.empty()};
        try {
            // The compiler may take any of its defaults next time, so a winner must beat them all.
            const DescentResult result =
                searches && !options_.config
                    ? descend(kernel_.space, starts, *this, options_.descent, kernel_.peers)
                    : descend(Space(), starts, *this, options_.descent);
            outcome.complete = result.complete && !options_.config;
        } catch (const Stopped&) {
            if (trials_.empty()) {
                throw;
            }
        }
        interest_.reset();
        speculation_.reset();
        outcome.complete = outcome.complete || (options_.config && knownOutcome_ &&
                                                knownOutcome_->wasSearched() && knownOutcome_->complete);
        outcome.start = compilersChoice();
        if (!searches && knownOutcome_ && knownOutcome_->wasSearched()) {
            return *knownOutcome_;
        }
        // A winner of a wider search stays in the running, though this one did not come by it.
        if (knownOutcome_ && knownOutcome_->best && known_.contains(*knownOutcome_->best) &&
            std::none_of(trials_.begin(), trials_.end(),
                         [&](const Trial& trial) { return trial.config == knownOutcome_->best; })) {
            evaluate(*knownOutcome_->best);
        }
        std::vector<Config> finalists = chooseFinalists(outcome.start, trials_);
        std::erase_if(finalists, [&](const Config& config) { return !searches && config != outcome.start; });
        const auto wasTimed = [&](const Config& config) {
            return knownOutcome_->timingOf(config).has_value();
        };
        if (knownOutcome_ && knownOutcome_->best && knownOutcome_->wasSearched() == searches &&
            !measuredAny_ && !knownOutcome_->isDisturbed && knownOutcome_->start == outcome.start &&
            knownOutcome_->otherLaunches == outcome.otherLaunches &&
            std::all_of(finalists.begin(), finalists.end(), wasTimed)) {
            knownOutcome_->complete = knownOutcome_->complete || outcome.complete;
            return *knownOutcome_;
        }
        if (!kernel_.otherSizes.empty()) { // Their builds are still to come.
            giveUpTurn();
        }
        runFinals(kernel_, finalists, bench_, options_.cache, sink_, outcome);
        if (!outcome.best) {
            outcome.note = trials_.front().message;
        } else if (!searches) {
            outcome.verdict =
                kernel_.whyFixed.empty() ? Outcome::Verdict::BaselineOnly : Outcome::Verdict::NotTunable;
            outcome.addNote(kernel_.whyFixed);
        }
        outcome.addNote(outcome.best ? kernel_.whyZeroIndices : "");
        return outcome;
    }

    std::optional<double> evaluate(const Config& config) override {
        if (lostElsewhere_.contains(config) && !known_.contains(config)) {
            sink_(lostElsewhere_.at(config));
            return std::nullopt;
        }
        const Trial& trial =
            trials_.emplace_back(known_.contains(config) ? known_.at(config) : measure(config));
        sink_(trial);
        if (config == kernel_.start && mayWorkNextTime(trial)) { // Any other config would pass for a gain.
            throw WorkError("its starting config could not be timed for now: " + trial.message);
        }
        if (!trial.timing) {
            return std::nullopt;
        }
        fastestUs_ = std::min(fastestUs_.value_or(trial.timing->medianUs), trial.timing->medianUs);
        return trial.timing->medianUs;
    }

    /// A search ends no sooner than its chain of builds, so kernels that compile slowly go first.
    void prefetch(const std::vector<Config>& configs) override {
        const auto earlier = std::exchange(interest_, std::make_shared<int>());
        for (double priority = buildSeconds_; const Config& config : configs) {
            if (needsBuilding(config)) {
                bench_.pool().prefetch(target(), routineOf(config), priority, interest_);
                priority *= forecastDecay;
            }
        }
    }

    /// Only for a core with nothing else to do. A CPU is not timed until all builds have ended.
    void speculate(const Config& config) override {
        speculation_ = std::make_shared<int>();
        if (!target().isCpu() && needsBuilding(config)) {
            bench_.pool().prefetch(target(), routineOf(config), -BuildPool::atOnce, speculation_);
        }
    }

    bool shouldStop() const override { return job_.stopped() || options_.isPastDeadline(); }

private:
    const Target& target() const { return bench_.device().target; }

    bool needsBuilding(const Config& config) const {
        return canMeasure_ && !known_.contains(config) && !lostElsewhere_.contains(config);
    }

    const Routine& routineOf(const Config& config) {
        const auto found = routines_.find(config);
        return found != routines_.end() ? found->second : routines_[config] = kernel_.candidate(config);
    }

    Config compilersChoice() const {
        const Trial* fastest = nullptr;
        for (const Trial& trial : trials_) {
            const bool competes = trial.config == kernel_.start ||
                                  (kernel_.isStartOpen && contains(kernel_.peers, trial.config));
            if (competes && trial.timing &&
                (fastest == nullptr || trial.timing->medianUs < fastest->timing.value().medianUs)) {
                fastest = &trial;
            }
        }
        return fastest != nullptr ? fastest->config : kernel_.start;
    }

    void giveUpTurn() {
        if (turn_) {
            turn_.unlock();
        }
    }

    /// Other searches get the device while this one waits for the compiler, and only then, since each
    /// change of turn makes the worker build its data anew. Where that takes longer than a build, it waits.
    BuiltRoutine build(const Routine& routine) {
        if (!bench_.pool().isBuilt(target(), routine) && turnSeconds_ < buildSeconds_) {
            giveUpTurn();
        }
        return bench_.pool().build(target(), routine, job_, buildSeconds_);
    }

    Trial measure(const Config& config) {
        if (!canMeasure_) {
            throw NeedsMeasuring();
        }
        if (kernel_.workload.reference && binaries_.empty()) {
            bench_.pool().prefetch(target(), *kernel_.workload.reference, BuildPool::atOnce);
        }
        const BuiltRoutine built = build(routineOf(config));
        Trial trial = blankTrial(config, bench_.device());
        trial.resources = built.resources;
        measuredAny_ = true;
        if (!built.routine) {
            trial.status = built.failure;
            trial.message = built.error;
            return trial;
        }
        buildSeconds_ = binaries_.empty() ? built.seconds : std::lerp(buildSeconds_, built.seconds, 0.3);
        for (const auto& [twin, binary] : binaries_) {
            if (binary == *built.routine) {
                trial.status = TrialStatus::SameBinary;
                trial.message = "it compiles to the same binary as " + twin.toString();
                return trial;
            }
        }
        binaries_.emplace_back(config, *built.routine);
        if (kernel_.workload.reference) {
            build(*kernel_.workload.reference);
        }
        const bool isNewTurn = !turn_;
        if (isNewTurn) {
            turn_.lock();
        }
        const auto start = std::chrono::steady_clock::now();
        const Sampling brief{options_.cache, fewestSamples, 25, 0.1,
                             fastestUs_ ? std::optional(*fastestUs_ * clearLoss) : std::nullopt};
        const MeasureReply reply = bench_.measureUndisturbed(kernel_.workload, {*built.routine}, brief, job_);
        if (isNewTurn) {
            turnSeconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        }
        if (reply.status == TrialStatus::Fault || reply.status == TrialStatus::Timeout) {
            bench_.confirm(Job()); // A GPU that has failed takes the config in hand with it.
        }
        trial.status = reply.status;
        trial.message = reply.message;
        trial.disturbance = reply.disturbance;
        if (reply.status == TrialStatus::Ok) {
            applyReport(reply.reports.at(0), kernel_.workload, trial);
        }
        return trial;
    }

    const Tunable& kernel_;
    Bench& bench_;
    const SearchOptions& options_;
    std::map<Config, Trial> known_;
    std::optional<Outcome> knownOutcome_;
    const TrialSink& sink_;
    const Job& job_;
    std::unique_lock<std::recursive_mutex> turn_;
    bool canMeasure_;
    std::map<Config, Trial> lostElsewhere_;
    std::vector<Config> bestElsewhere_;
    std::vector<Trial> trials_;
    std::map<Config, Routine> routines_;
    std::vector<std::pair<Config, Routine>> binaries_;
    BuildPool::Interest interest_;
    BuildPool::Interest speculation_;
    double buildSeconds_ = 0.5; ///< Of one candidate; a guess until one is built.
    double turnSeconds_ = 0;    ///< Of the first trial in its latest turn.
    std::optional<double> fastestUs_;
    bool measuredAny_ = false;
};

/// Bits are compared with the start's, so the start alone is held to the fp64 reference.
Tunable askingForSameBits(Tunable kernel, Bench& bench, bool isChecked, const Job& job) {
    const Routine start = kernel.candidate(kernel.start);
    if (kernel.workload.check == Workload::Check::Bounded && !isChecked) {
        const BuiltRoutine built = bench.pool().build(bench.device().target, start, job);
        for (const auto& report : built.routine
                                      ? bench.measure(kernel.workload, {*built.routine}, {}, job).reports
                                      : std::vector<CandidateReport>()) {
            if (anyWrong(report.comparisons)) {
                throw WorkError("its starting config is wrong: " + describeWrong(report.comparisons));
            }
        }
    }
    kernel.workload.reference = start;
    kernel.workload.check = Workload::Check::Bitwise;
    for (OtherSizes& other : kernel.otherSizes) {
        other.workload.check = Workload::Check::Bitwise;
    }
    return kernel;
}

} // namespace

bool mayWorkNextTime(const Trial& trial) {
    return trial.status == TrialStatus::OutOfMemory || trial.status == TrialStatus::TimerError;
}

Outcome searchKernel(const Tunable& kernel, Bench& bench, const SearchOptions& options,
                     const KnownResults& known, const TrialSink& sink, const Job& job) {
    const Tunable asked = options.bitwise && kernel.whyFixed.empty()
                              ? askingForSameBits(kernel, bench, !known.trials.empty(), job)
                              : kernel;
    const auto latest = std::find_if(known.trials.rbegin(), known.trials.rend(),
                                     [](const Trial& trial) { return trial.timing.has_value(); });
    if (latest != known.trials.rend() && latest->deviceUuid != bench.device().uuid) {
        try {
            std::vector<Trial> used;
            const TrialSink keep = [&](const Trial& trial) { used.push_back(trial); };
            Outcome outcome = Search(asked, bench, options, known, latest->deviceUuid, keep, job).run();
            std::ranges::for_each(used, sink);
            return outcome;
        } catch (const NeedsMeasuring&) { // NOLINT(bugprone-empty-catch): then it goes on here.
        }
    }
    return Search(asked, bench, options, known, bench.device().uuid, sink, job).run();
}

} // namespace fusebench
