// Hands the winners among Inductor's kernels back to PyTorch.
#pragma once

#include "core/catalog/catalog.h"
#include "core/catalog/request.h"
#include "core/support/job.h"
#include "core/support/table.h"

namespace fusebench {

inline constexpr const char* winnersModuleFile = "fusebench_winners.py";

struct ApplyOptions {
    std::optional<Path> folder; ///< For the Python module.
    bool bestConfig = false;    ///< Write into Inductor's cache instead.
    bool undo = false;          ///< Put that cache back as it was.
    std::optional<Path> cache;
    /// What the winners are meant for, to tell stale ones. By default this host's GPUs and Python or,
    /// where it has none, those of the capture.
    std::optional<std::string> device;
    std::optional<std::string> python;
};

struct ApplyReport {
    Table winners;
    Table fusions;
    std::string done;                   ///< A sentence.
    std::vector<std::string> nextSteps; ///< For the user.
    std::vector<std::string> failures;
};

ApplyReport writeWinnersModule(const Request& request, const ApplyOptions& options, const Path& folder,
                               const Job& job);
ApplyReport writeWinnersToCache(const Request& request, const ApplyOptions& options, const Path& cache,
                                const Job& job);

} // namespace fusebench
