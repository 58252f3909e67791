// What holds a model's memory peak, and what keeps that alive.
#pragma once

#include "core/analysis/findings/findings.h"
#include "core/analysis/step/memory_owners.h"

namespace fusebench {

/// Buffers of one size and maker that are live at the highest peak of any plan.
struct PeakHolder {
    std::string maker;
    int64_t eachBytes = 0;
    std::vector<std::string> names;
    std::string keptFor; ///< The call that is the last to read them, if they all have the same.
    Whereabouts where;

    int64_t totalBytes() const { return eachBytes * count(names); }
};

struct Peak {
    int64_t bytes = 0;
    std::vector<PeakHolder> holders; ///< The largest first.
    std::vector<std::string> sentences;
};

Peak peakOf(const std::vector<DescribedPlan>& plans, const MemoryAccount& memory);

} // namespace fusebench
