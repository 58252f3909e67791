#include "core/plan/plan.h"

#include "core/support/containers.h"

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
    for (const auto& [word, pairs] : {std::pair(" fuse=", &fuse), std::pair(" split=", &split)}) {
        for (const auto& [first, second] : *pairs) {
            text.append(word).append(first).append(",").append(second);
        }
    }
    return text.erase(0, 1);
}

std::optional<int64_t> Step::bytesMoved() const {
    int64_t total = 0;
    for (const Transfer& transfer : transfers) {
        if (!transfer.bytes) {
            return std::nullopt;
        }
        total += *transfer.bytes;
    }
    return total;
}

std::optional<int> Plan::stepOfNode(const std::string& node) const {
    std::optional<int> first;
    for (int step = 0; step < count(steps); ++step) {
        const Step& about = steps[step];
        if (!contains(about.nodes, node)) {
            continue;
        }
        if (std::ranges::any_of(about.transfers,
                                [&](const Transfer& each) { return each.isWrite && each.name == node; })) {
            return step;
        }
        first = first.value_or(step);
    }
    return first;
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
