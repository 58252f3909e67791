// Lifetimes and live bytes, computed the same way for every origin.
#pragma once

#include "core/plan/candidate.h"
#include "core/plan/plan.h"

namespace fusebench {

/// Sets each buffer's first and last call. An input lives from the start until its last use; an
/// output, and an input that is returned or mutated, until the end. `kept` lists such inputs.
void assignLifetimes(Plan& plan, const std::vector<BufferId>& kept);

/// For each call, the bytes live while it runs, inputs included. Unknown where a live buffer's size is.
std::vector<std::optional<int64_t>> liveBytes(const Plan& plan);

/// Unknown if any call's figure is. A plan with no calls holds just its inputs.
std::optional<int64_t> peakBytes(const Plan& plan);

/// A buffer that is live at some call, with what it holds by then.
struct Holding {
    BufferId buffer = 0;
    std::string name;
    std::optional<int> maker; ///< The call that last wrote it. None for an input as it came.
    std::vector<int> users;   ///< The calls from there on that read those contents.
    std::optional<int> nextWriter;
};

std::vector<Holding> holdingsAt(const Plan& plan, int call);

/// Bounds the copies that tuning makes of the mutated arguments of a call, so that they raise no peak.
/// With `optimize`, originals may take the plan's peak minus what is live at the call. What checking
/// takes must fit beside the arguments under the plan's peak. An unknown peak bounds nothing.
void budgetMemory(Workload& workload, const Plan& plan, int call, bool optimize);

} // namespace fusebench
