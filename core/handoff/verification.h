// What a verified command's processes say of the winners.
#pragma once

#include "core/handoff/winners.h"

namespace fusebench {

struct VerifyReport {
    std::vector<PlanReport> plans; ///< Those that ran. Only this run's verifications are in them.
    std::string deviceModel;
    /// The step by the clock, all its GPU work, and the tuned kernels' share of that. As far as measured.
    std::vector<std::pair<std::string, Change>> totals;
    Table fusions; ///< Those that `apply` forced.
    int took = 0;
    int losers = 0;
    std::vector<std::string> failures;
};

/// One for each winner. It also gives the report its totals.
std::vector<Verification> readVerifications(const Path& folder, const std::vector<Winner>& winners,
                                            VerifyReport& report, const Job& job);

} // namespace fusebench
