// Where warps stall, by CUPTI's sampling of their program counters.
#pragma once

#include "core/plan/counters.h"

#include <functional>

namespace fusebench {

/// See Device::sampleStalls().
std::vector<StallSamples> sampleGpuStalls(const std::function<void()>& loadAndLaunch);

} // namespace fusebench
