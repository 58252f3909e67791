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

TritonCode Kernel::imported() const {
    if (const auto* foreign = std::get_if<ForeignCode>(&code)) {
        return {foreign->source, foreign->path};
    }
    return triton() != nullptr ? *triton() : TritonCode();
}

std::optional<int64_t> Call::bytesMoved() const {
    int64_t total = 0;
    for (const Transfer& transfer : transfers) {
        if (!transfer.bytes) {
            return std::nullopt;
        }
        total += *transfer.bytes;
    }
    return total;
}

std::optional<int> Plan::callOfNode(const std::string& node) const {
    std::optional<int> first;
    for (int call = 0; call < count(calls); ++call) {
        const Call& about = calls[call];
        if (!contains(about.nodes, node)) {
            continue;
        }
        if (std::ranges::any_of(about.transfers,
                                [&](const Transfer& each) { return each.isWrite && each.name == node; })) {
            return call;
        }
        first = first.value_or(call);
    }
    return first;
}

int Plan::kernelLaunches() const {
    int launches = 0;
    for (const Call& call : calls) {
        launches += call.kernel ? kernels.at(*call.kernel).launchesPerCall : 0;
    }
    return launches;
}

int Plan::libraryCalls() const {
    return static_cast<int>(
        std::count_if(calls.begin(), calls.end(), [](const Call& call) { return !call.kernel; }));
}

int Plan::callsOf(int kernel) const {
    return static_cast<int>(
        std::count_if(calls.begin(), calls.end(), [&](const Call& call) { return call.kernel == kernel; }));
}

} // namespace fusebench
