#include "core/analysis/findings/finders.h"
#include "core/support/containers.h"

namespace fusebench {
namespace {

/// With so much of the step spent waiting for launches, a faster kernel only makes the device wait longer.
constexpr double hostBoundShare = 0.2;
/// Of the step. A smaller estimate is no finding.
constexpr double leastShare = 0.0005;

std::vector<Finding> findingsOfPlan(const PlanInStep& plan) {
    const Account& account = plan.account;
    std::vector<Finding> findings = findingsOfLibraryCalls(plan);
    append(findings, findingsOfKernels(plan));
    // Nothing tells whether a single sample was disturbed.
    const bool restsOnOneSample =
        account.costs.basis == Costs::Basis::Profile && plan.described().report->profiledCalls == 1;
    const bool isHostBound = account.timeline() != nullptr && !account.timeline()->isOfHost() &&
                             account.idleUs(IdleCause::Launching) > hostBoundShare * account.wallUs();
    for (Finding& finding : findings) {
        if (restsOnOneSample && !finding.how.starts_with("measured")) {
            finding.gain.reset();
        }
        if (finding.gain && isHostBound) {
            finding.how += "; it is GPU time, which the step gains only once the host keeps up";
        }
    }
    return findings;
}

} // namespace

std::optional<double> PlanInStep::costOf(int call) const {
    const auto cost = account.costs.ofCalls[position][call];
    return cost ? std::optional(*cost * account.costs.runs[position]) : std::nullopt;
}

Finding PlanInStep::findingAt(Finding::Kind kind, int call) const {
    const CallFacts& facts = described().calls[call];
    return {.kind = kind,
            .place = facts.place,
            .module = account.folded(facts.module),
            .where = {{position, call}}};
}

std::vector<Finding> rankFindings(const std::vector<DescribedPlan>& plans, const Account& account) {
    std::vector<Finding> findings = findingsOfHost(plans, account);
    for (int position = 0; position < count(plans); ++position) {
        if (account.costs.runs[position] > 0) {
            append(findings, findingsOfPlan({plans, account, position}));
        }
    }
    std::erase_if(findings, [&](const Finding& finding) {
        const bool isNegligible = finding.gain && *finding.gain < leastShare * account.costs.total;
        return isNegligible && finding.where && !finding.how.starts_with("measured");
    });
    for (Finding& finding : findings) {
        finding.how = finding.gain ? finding.how : "";
    }
    std::ranges::stable_sort(findings, std::greater(), &Finding::gain);
    return findings;
}

} // namespace fusebench
