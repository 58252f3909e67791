// Proves in a new process that the winners and the forced fusions took, and what they are worth inside the
// model.
#pragma once

#include "core/catalog/catalog.h"
#include "core/handoff/verification.h"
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

/// Runs the command as it is, so that it shows what the user's own runs do.
VerifyReport verifyWinners(const Request& request, const VerifyOptions& options, const Job& job);

} // namespace fusebench
