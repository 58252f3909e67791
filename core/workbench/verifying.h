// Proves in a new process that the winners and the forced fusions took, and what they are worth inside the
// model.
#pragma once

#include "core/catalog/catalog.h"
#include "core/support/job.h"

namespace fusebench {

struct VerifyOptions {
    std::vector<std::string> command;
    int steps = 40; ///< Warm ones, half with each side's configs. Then the command is ended.
    /// A module that `apply` wrote, or its folder, to import for a script that does not.
    std::optional<Path> module;
    std::optional<std::string> device; ///< As in ApplyOptions.
    /// See CaptureOptions.
    std::optional<Path> workingFolder;
    std::function<void(std::string_view)> onOutput;
};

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

/// Runs the command as it is, so that it shows what the user's own runs do.
VerifyReport verifyWinners(const Request& request, const VerifyOptions& options, const Job& job);

} // namespace fusebench
