// Puts a kernel's samples of stalls on its instructions, and on its lines of source.
#pragma once

#include "core/plan/counters.h"
#include "core/protocol/triton.h"

namespace fusebench {

/// The function that most of the samples fell in. Empty if there are none.
std::string busiestFunction(const std::vector<StallSamples>& samples);

/// Adds each reason's share of that function's samples to the counters, and fills the reading's SASS and
/// lists of stalls. `linesBefore` of the compiled source are left out of the reading's.
void placeStalls(const std::vector<StallSamples>& samples, const std::vector<Instruction>& instructions,
                 int linesBefore, CounterReading& reading);

/// The commonest reason for which its warps do not issue, with its share in percent.
std::optional<std::pair<std::string, double>> mainStall(const CounterReading& reading);

} // namespace fusebench
