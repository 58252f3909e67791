#pragma once

#include "core/device/device.h"

namespace fusebench {

/// Times by CUPTI's activity records, which hold each kernel's own start and end. Where CUPTI is
/// missing or taken by a profiler, or FUSEBENCH_TIMER is "events", it times by events, which add a
/// few microseconds to each sample. There must be a current context.
std::unique_ptr<Timer> makeGpuTimer();

} // namespace fusebench
