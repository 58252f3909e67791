// From samples to verdicts. Plain numbers in, so it is tested without a device.
#pragma once

#include "core/plan/trial.h"

namespace fusebench {

/// The fewest samples whose range holds the true median with 95% confidence.
constexpr int fewestSamples = 6;

/// The median, and the order statistics that hold the true median with 95% confidence, whatever the
/// distribution. With fewer than six samples no such pair exists, and the interval is their range.
Timing summarize(std::vector<double> samplesUs);

/// Whether `a` wins beyond the noise: its whole interval lies more than 0.1% below that of `b`.
bool isClearlyFaster(const Timing& a, const Timing& b);

/// The configs worth timing again: the start if it worked, and the fastest others that could beat it.
std::vector<Config> chooseFinalists(const Config& start, const std::vector<Trial>& trials);

/// Sets the verdict and the best config from the start and the finalists.
void judgeFinalists(Outcome& outcome);

/// `before[i]` and `after[i]` were measured side by side. It takes at least `fewestSamples` pairs, and an
/// interval of their differences that excludes 0, to call a side faster.
Change compareInPairs(const std::vector<double>& before, const std::vector<double>& after);

} // namespace fusebench
