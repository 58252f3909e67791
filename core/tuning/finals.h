// The end of a search: its best configs are checked again and timed against the start, interleaved, so
// that drift touches all alike.
#pragma once

#include "core/tuning/search.h"

namespace fusebench {

Trial blankTrial(const Config& config, const DeviceInfo& device);
void applyReport(const CandidateReport& report, const Workload& workload, Trial& trial);

/// Fills in the outcome, which has its start. A winner must also be right with the kernel's other sizes,
/// and must not lose over all its launches. It cannot be stopped: it makes the best so far trustworthy.
void runFinals(const Tunable& kernel, const std::vector<Config>& configs, Bench& bench, CachePolicy cache,
               const TrialSink& sink, Outcome& outcome);

} // namespace fusebench
