// What compiling, tuning, applying and verifying found, in words for a terminal.
#pragma once

#include "app/cli/answers.h"
#include "core/analysis/summary.h"
#include "core/workbench/applying.h"
#include "core/workbench/comparing.h"
#include "core/workbench/optimizing.h"
#include "core/workbench/verifying.h"

namespace fusebench {

/// The latest trial of each of the kernels that has these values.
std::string describeEdited(const PlanReport& report, const std::vector<std::string>& kernels,
                           const Config& wish);
std::string heading(const PlanReport& report);
std::string describeExecution(const Measured<Execution>& measured);
/// Why kernels were left as they were, and what tuning took of the device's memory.
std::string describeNotes(const PlanReport& report, const std::vector<std::string>& kernels);
std::string describeNextSteps(const std::string& done, const std::vector<std::string>& steps);
std::string describeApplied(const ApplyReport& report);
Answer answerWithTotals(const VerifyReport& report);

std::string describeComparison(const CompareReport& report, int top);

std::string describeOptimized(const OptimizeReport& report, int top);

} // namespace fusebench
