// The plans that `explain` works on.
#pragma once

#include "core/analysis/explanations.h"
#include "core/support/job.h"

namespace fusebench {

/// Each graph's plan of the request's origin: by default Inductor's or, lacking that, the native one,
/// which is compiled if need be. Any paths are imported first.
/// `withProfiles` adds a report with no plan for each model that has only a profile.
std::vector<PlanReport> plansToExplain(Request request, const Job& job, bool withProfiles = false);

/// Both plans of each graph that has an FX graph and Inductor's plan. Throws InputError if there is none.
std::vector<PlanReport> plansSideBySide(Request request, const Job& job);

} // namespace fusebench
