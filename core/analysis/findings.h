// What in a model is worth a look, ranked by its likely gain. docs/summary.md has the method of each kind.
#pragma once

#include "core/analysis/summary.h"

namespace fusebench {

Summary::Part rankFindings(std::span<const PlanReport> reports, const Costs& costs);

} // namespace fusebench
