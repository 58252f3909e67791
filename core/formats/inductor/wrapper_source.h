// A wrapper's text, cut into kernels and functions. Only wrapper.cpp, which follows them, uses it.
#pragma once

#include "core/formats/inductor/wrapper.h"
#include "core/formats/python/python_lines.h"

namespace fusebench {

struct WrapperSource {
    std::vector<WrapperKernel> kernels;
    /// call(), its partitions and subgraphs, and the benchmark section's functions.
    std::map<std::string, std::vector<LogicalLine>> functions;
};

WrapperSource splitWrapper(std::string_view text, const std::string& file, const Job& job);

} // namespace fusebench
