// The three sources of findings, and what they share.
#pragma once

#include "core/analysis/findings/findings.h"

namespace fusebench {

/// From idle time, graph breaks and recompilations.
std::vector<Finding> findingsOfHost(const std::vector<DescribedPlan>& plans, const Account& account);

/// One plan that runs in the step.
struct PlanInStep {
    const std::vector<DescribedPlan>& plans;
    const Account& account;
    int position = 0;

    const DescribedPlan& described() const { return plans[position]; }
    const Plan& plan() const { return described().plan(); }
    /// Over all the plan's runs in a step.
    std::optional<double> costOf(int call) const;
    /// With the line and the module of the call.
    Finding findingAt(Finding::Kind kind, int call) const;
};

/// Waste in and around attention and convolutions. That of a backward graph goes with its forward's.
std::vector<Finding> findingsOfLibraryCalls(const PlanInStep& plan);

/// Missed fusions, copies, and slow generated kernels.
std::vector<Finding> findingsOfKernels(const PlanInStep& plan);

/// For a finding whose action is our backend.
constexpr const char* useBackend = "torch.compile(..., backend=\"fusebench\")";

} // namespace fusebench
