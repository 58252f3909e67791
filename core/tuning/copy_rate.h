// The yardstick for memory-bound kernels.
#pragma once

#include "core/tuning/bench.h"

namespace fusebench {

/// Starts the builds that measureCopyRate() needs.
void prepareCopyRate(Bench& bench);

/// Times copies that are far larger than the caches, and takes the best. Throws WorkError if none ran.
CopyRate measureCopyRate(Bench& bench, const Job& job);

} // namespace fusebench
