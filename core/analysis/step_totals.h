// What whole steps of a model took, by its profile and by the clock. Library calls and eager work are in
// these.
#pragma once

#include "core/catalog/catalog.h"

namespace fusebench {

/// One figure, for each of some steps.
struct StepSamples {
    std::vector<double> samplesUs;
    std::string deviceModel;
};

/// Of the lowest rank that has them, and of its latest profile or timing.
struct StepTotals {
    StepSamples busy;
    std::map<std::string, StepSamples> parts; ///< Of `busy`, by category: "matmul", "attention" and so on.
    StepSamples wall;                         ///< Without the profiler.
};

StepTotals stepTotalsOf(const std::vector<ImportedTable>& imported);

} // namespace fusebench
