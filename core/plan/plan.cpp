#include "core/plan/plan.h"

#include <algorithm>

namespace fusebench {

std::string PlanInputs::toString() const {
    std::string text;
    for (const auto& [key, value] : settings) {
        text += " " + key + "=" + value;
    }
    for (const auto& [symbol, value] : bindings) {
        text += " " + symbol + "=" + std::to_string(value);
    }
    return text.erase(0, 1);
}

int Plan::kernelLaunches() const {
    int launches = 0;
    for (const Step& step : steps) {
        launches += step.kernel ? kernels.at(*step.kernel).launchesPerStep : 0;
    }
    return launches;
}

int Plan::libraryCalls() const {
    return static_cast<int>(
        std::count_if(steps.begin(), steps.end(), [](const Step& step) { return !step.kernel; }));
}

int Plan::stepsOf(int kernel) const {
    return static_cast<int>(
        std::count_if(steps.begin(), steps.end(), [&](const Step& step) { return step.kernel == kernel; }));
}

} // namespace fusebench
