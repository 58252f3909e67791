// From samples to verdicts. Plain numbers in, so it is tested without a device.
#pragma once

#include "core/plan/timing.h"

namespace fusebench {

/// The configs worth timing again: the start if it worked, and the fastest others that could beat it.
std::vector<Config> chooseFinalists(const Config& start, const std::vector<Trial>& trials);

/// Of trials that were sampled by turns, those that beat the start beyond the noise, the fastest first. All
/// that worked, if the start did not.
std::vector<Finalist> clearWinners(const Config& start, const std::vector<Trial>& trials);

/// Sets the finalists, the verdict and the best config, from trials that were sampled by turns.
void judgeFinalists(const std::vector<Trial>& trials, Outcome& outcome);

/// `before[i]` and `after[i]` were measured side by side. It takes at least `fewestSamples` pairs, and an
/// interval of their differences that excludes 0, to call a side faster.
Change compareInPairs(const std::vector<double>& before, const std::vector<double>& after);

} // namespace fusebench
