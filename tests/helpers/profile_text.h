// A trace of PyTorch's profiler, written event by event. Times are in microseconds.
#pragma once

#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench::testing {

struct ProfileText {
    void event(std::string_view category, std::string_view name, double start, double duration,
               std::string_view arguments = "") {
        events.push_back(fmt::format(
            R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": "p", "tid": {}, "ts": {}, "dur": {}, "args": {{{}}}}})",
            category, name, thread, start, duration, arguments));
    }

    void op(std::string_view name, double start, double duration, std::string_view arguments = "") {
        event("cpu_op", name, start, duration, arguments);
    }

    void launch(std::string_view name, double launched, double start, double duration,
                std::string_view category = "kernel", std::string_view more = "") {
        const std::string link = fmt::format(R"("correlation": {})", events.size());
        event("cuda_runtime", "cudaLaunchKernel", launched, 1, link);
        event(category, name, start, duration, link + std::string(more));
    }

    std::string text() const { return "[" + join(events, ",\n") + "]"; }

    int thread = 1;
    std::vector<std::string> events;
};

} // namespace fusebench::testing
