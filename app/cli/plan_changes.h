// What the command line prints about one plan beside another.
#pragma once

#include "core/analysis/what_if.h"

namespace fusebench {

std::string describeWhatIf(const WhatIf& whatIf);

/// A line for each distinct choice of a template, and each fusion that a benchmark refused. Empty if there is
/// none.
std::string describeContests(const Plan& plan);

/// The reports come in pairs: the native plan, then Inductor's. `top` bounds the differences of each.
std::string describeSideBySide(const std::vector<PlanReport>& reports, int top);

} // namespace fusebench
