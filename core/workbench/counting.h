// `explain KERNEL --device`: reads and stores hardware counters.
#pragma once

#include "core/analysis/diagnosis.h"

namespace fusebench {

struct CountOptions {
    std::string device;
    std::optional<std::string> python;
};

/// For each of the summary's calls. Returns a line for each whose counters could not be read.
std::vector<std::string> readCounters(const Request& request, const Summary& summary,
                                      const std::vector<Diagnosis>& calls, const CountOptions& options,
                                      const Job& job);

} // namespace fusebench
