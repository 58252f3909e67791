// Hardware counters, by CUPTI's range profiler. It came with CUDA 12.6.
#pragma once

#include "core/plan/counters.h"

#include <functional>

namespace fusebench {

/// See Device::readCounters().
Counters readGpuCounters(const std::function<void()>& prepare, const std::function<void()>& launch);

} // namespace fusebench
