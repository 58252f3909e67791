// The wall times of steps that ran without a profiler, as `capture` writes them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

struct StepTimes {
    std::vector<double> wallUs;
    std::string deviceModel; ///< "host" if no GPU was in use.
    std::optional<int> rank;
};

bool isStepTimes(std::string_view head);

/// Throws InputError with `file`.
StepTimes readStepTimes(std::string_view text, const std::string& file);

} // namespace fusebench
