// What a GPU's own counters say of a kernel. They are read in passes apart from timing.
#pragma once

#include "core/plan/trial.h"

#include <map>

namespace fusebench {

/// By the names of counterKinds(), or "stall_" and a reason. What a GPU does not count is left out.
using Counters = std::map<std::string, double>;

struct CounterKind {
    const char* name;
    const char* unit;
    const char* label;
    const char* metric; ///< As CUPTI and Nsight Compute call it.
};

const std::vector<CounterKind>& counterKinds();

/// How often a warp was found at an instruction, for one reason.
struct StallSamples {
    std::string function;
    std::int64_t offset = 0;
    std::string reason; ///< Such as "long_scoreboard". With "selected" it was not stalled.
    std::int64_t samples = 0;
};

/// "waiting for global memory", or the reason's own words.
std::string describeStall(const std::string& reason);

/// The samples of one line of source, or of one instruction.
struct StalledLine {
    int line = 0; ///< From 1.
    std::string text;
    double share = 0;   ///< Of all the kernel's samples.
    std::string reason; ///< The commonest.
};

struct CounterReading {
    std::string subject; ///< A kernel's key, or a library call's name and shape.
    std::string kernelName;
    Config config;
    std::string deviceModel;
    CachePolicy cache = CachePolicy::Cold;
    Counters counters;
    std::string source;
    std::string sass;
    std::vector<StalledLine> sourceStalls; ///< The largest share first, as are the next.
    std::vector<StalledLine> sassStalls;

    std::optional<double> operator[](const std::string& name) const {
        const auto found = counters.find(name);
        return found == counters.end() ? std::nullopt : std::optional(found->second);
    }
};

} // namespace fusebench
