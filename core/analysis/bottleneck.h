// What holds a kernel back, by its hardware counters.
#pragma once

#include "core/analysis/diagnosis.h"

namespace fusebench {

struct Bottleneck {
    Diagnosis::Cause cause = Diagnosis::Cause::Unknown;
    std::string why;
};

/// `neededBytes` are those that it must read and write.
Bottleneck bottleneckIn(const CounterReading& reading, std::optional<int64_t> neededBytes);

/// For a kernel that is faster than memory allows: how much of its data did not go there.
std::optional<std::string> describeCacheHits(const CounterReading& reading, int64_t neededBytes);

} // namespace fusebench
