#include "core/tuning/statistics.h"

#include <cmath>

namespace fusebench {
namespace {

bool byMedian(const Finalist& a, const Finalist& b) {
    return a.timing.medianUs < b.timing.medianUs;
}

/// A card at its power limit steps between clocks, which widens both intervals. Within a turn it is steady.
bool winsTurnByTurn(const Trial& rival, const Trial& start) {
    constexpr double smallestGain = 0.01;
    if (rival.samplesUs.size() != start.samplesUs.size() || std::ssize(start.samplesUs) < fewestSamples) {
        return false;
    }
    const Change change = compareInPairs(start.samplesUs, rival.samplesUs);
    return change.difference.highUs < -smallestGain * change.before.medianUs &&
           change.after.medianUs < change.before.medianUs;
}

} // namespace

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

std::vector<Finalist> clearWinners(const Config& start, const std::vector<Trial>& trials) {
    const auto own = std::ranges::find_if(
        trials, [&](const Trial& trial) { return trial.config == start && trial.timing; });
    std::vector<Finalist> winners;
    for (const Trial& trial : trials) {
        if (trial.timing && (own == trials.end() || isClearlyFaster(*trial.timing, own->timing.value()) ||
                             winsTurnByTurn(trial, *own))) {
            winners.push_back({trial.config, *trial.timing});
        }
    }
    std::ranges::stable_sort(winners, byMedian);
    return winners;
}

void judgeFinalists(const std::vector<Trial>& trials, Outcome& outcome) {
    for (const Trial& trial : trials) {
        if (trial.timing) {
            outcome.finalists.push_back({trial.config, *trial.timing});
        }
    }
    if (outcome.finalists.empty()) {
        outcome.verdict = Outcome::Verdict::Failed;
        outcome.best.reset();
    } else if (const auto winners = clearWinners(outcome.start, trials); !winners.empty()) {
        outcome.verdict = Outcome::Verdict::Improved;
        outcome.best = winners[0].config;
    } else {
        const bool isFastest = std::ranges::min_element(outcome.finalists, byMedian)->config == outcome.start;
        outcome.verdict = isFastest ? Outcome::Verdict::StartKept : Outcome::Verdict::TooClose;
        outcome.best = outcome.start;
    }
}

} // namespace fusebench
