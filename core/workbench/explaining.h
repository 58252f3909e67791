// Why two things were, or were not, fused; and which missed fusions cost most.
#pragma once

#include "core/catalog/catalog.h"
#include "core/support/job.h"

namespace fusebench {

/// Each graph's plan of the request's origin: by default Inductor's or, lacking that, the native one,
/// which is compiled if need be. Any paths are imported first.
std::vector<PlanReport> plansToExplain(Request request, const Job& job);

/// Both plans of each graph that has an FX graph and Inductor's plan. Throws InputError if there is none.
std::vector<PlanReport> plansSideBySide(Request request, const Job& job);

struct Explanation {
    const PlanReport* report = nullptr;
    bool isFused = false;
    std::string first; ///< Where each party runs.
    std::string second;
    Decision decision;
};

/// `a` and `b` are FX nodes, scheduler nodes, buffers, kernels or "file:line". There is an answer for
/// each plan that has both. A name that stands for several steps means the one nearest to the other party.
/// Throws InputError if no plan has both.
std::vector<Explanation> explainPair(const Path& database, const std::vector<PlanReport>& reports,
                                     const std::string& a, const std::string& b);

} // namespace fusebench
