// From samples to a time with its interval, for our own timer and for imported profiles.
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

/// Faster or slower only if the intervals do not meet.
Change::Verdict verdictOn(const Timing& before, const Timing& after);

} // namespace fusebench
