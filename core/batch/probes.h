// Reads the hardware counters and the stalls of one call of a plan, on made-up data and without the user's
// model.
#pragma once

#include "core/analysis/step/described_plan.h"
#include "core/tuning/bench.h"

namespace fusebench {

/// The request gives the database and any sizes. Throws WorkError if the call cannot be run alone, or if the
/// host refuses its counters. Stalls that cannot be sampled or placed are only warned of.
CounterReading probeCall(const Request& request, const DescribedPlan& plan, int call, CachePolicy cache,
                         Bench& bench, const Job& job);

/// Empty if probeCall() can run it.
std::string whyNotProbed(const DescribedPlan& plan, int call);

/// The same for a config of any kernel.
CounterReading probeKernel(const Tunable& kernel, const Config& config, CachePolicy cache, Bench& bench,
                           const Job& job);

} // namespace fusebench
