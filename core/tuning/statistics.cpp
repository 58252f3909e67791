#include "core/tuning/statistics.h"

#include <cmath>

namespace fusebench {
namespace {

/// How many samples to leave out at each end. The number below the true median is binomial(n, 1/2).
size_t outsideInterval(size_t samples) {
    const auto n = static_cast<double>(samples);
    double below = 0;
    size_t rank = 0;
    for (double logChance = n * std::log(0.5); (below += std::exp(logChance)) <= 0.025; ++rank) {
        logChance += std::log((n - static_cast<double>(rank)) / static_cast<double>(rank + 1));
    }
    return rank == 0 ? 0 : rank - 1;
}

bool byMedian(const Finalist& a, const Finalist& b) {
    return a.timing.medianUs < b.timing.medianUs;
}

} // namespace

Timing summarize(std::vector<double> samplesUs) {
    require(!samplesUs.empty(), "there are no samples");
    std::sort(samplesUs.begin(), samplesUs.end());
    const size_t n = samplesUs.size();
    const size_t outside = outsideInterval(n);
    // Timers count nanoseconds, so half of one is the last real digit.
    const double median = std::round((samplesUs[(n - 1) / 2] + samplesUs[n / 2]) * 5000) / 10000;
    return {median, samplesUs[outside], samplesUs[n - 1 - outside]};
}

bool isClearlyFaster(const Timing& a, const Timing& b) {
    return a.highUs < b.lowUs * 0.999;
}

std::vector<Config> chooseFinalists(const Config& start, const std::vector<Trial>& trials) {
    constexpr size_t mostRivals = 3;
    constexpr double withinReach = 1.02;
    std::vector<Config> finalists;
    std::vector<Finalist> rivals;
    double fastest = std::numeric_limits<double>::infinity();
    for (const Trial& trial : trials) {
        if (trial.timing) {
            fastest = std::min(fastest, trial.timing->medianUs);
            if (trial.config == start) {
                finalists.push_back(start);
            } else {
                rivals.push_back({trial.config, *trial.timing});
            }
        }
    }
    std::stable_sort(rivals.begin(), rivals.end(), byMedian);
    for (size_t i = 0;
         i < std::min(rivals.size(), mostRivals) && rivals[i].timing.medianUs <= fastest * withinReach; ++i) {
        finalists.push_back(rivals[i].config);
    }
    return finalists;
}

Change compareInPairs(const std::vector<double>& before, const std::vector<double>& after) {
    require(before.size() == after.size(), "the samples are not in pairs");
    std::vector<double> differences(before.size());
    std::transform(after.begin(), after.end(), before.begin(), differences.begin(),
                   [](double a, double b) { return std::round((a - b) * 1000) / 1000; });
    Change change{summarize(before), summarize(after), summarize(differences),
                  static_cast<int>(before.size())};
    const double leastUs = change.before.medianUs * 0.001;
    if (change.pairs >= fewestSamples && change.difference.highUs < -leastUs) {
        change.verdict = Change::Verdict::Faster;
    } else if (change.pairs >= fewestSamples && change.difference.lowUs > leastUs) {
        change.verdict = Change::Verdict::Slower;
    }
    return change;
}

void judgeFinalists(Outcome& outcome) {
    if (outcome.finalists.empty()) {
        outcome.verdict = Outcome::Verdict::Failed;
        outcome.best.reset();
        return;
    }
    const Finalist& fastest = *std::min_element(outcome.finalists.begin(), outcome.finalists.end(), byMedian);
    const auto start = outcome.timingOf(outcome.start);
    if (!start || isClearlyFaster(fastest.timing, *start)) {
        outcome.verdict = Outcome::Verdict::Improved;
        outcome.best = fastest.config;
    } else {
        outcome.verdict =
            fastest.config == outcome.start ? Outcome::Verdict::StartKept : Outcome::Verdict::TooClose;
        outcome.best = outcome.start;
    }
}

} // namespace fusebench
