// The wall times of steps that ran without a profiler, as `capture` writes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

/// What one of the script's optimizers held when its steps had been recorded.
struct OptimizerMemory {
    std::string name;
    std::int64_t parameterBytes = 0;
    std::int64_t stateBytes = 0;
};

struct StepTimes {
    std::vector<double> wallUs;
    std::string deviceModel; ///< "host" if no GPU was in use.
    std::optional<int> rank;
    std::vector<OptimizerMemory> optimizers;
};

bool isStepTimes(std::string_view head);

/// Throws InputError with `file`.
StepTimes readStepTimes(std::string_view text, const std::string& file);

} // namespace fusebench
