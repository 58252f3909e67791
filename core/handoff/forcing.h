// Makes real Inductor fuse pairs that one of its heuristics refused, and reads back whether it then did.
#pragma once

#include "core/handoff/apply.h"
#include "core/store/forced_fusions.h"
#include "core/support/job.h"

namespace fusebench {

inline constexpr const char* fusionsModuleFile = "fusebench_fusions.py";

/// Writes the module for the request's `fuse` pairs, and stores them for `verify`, in place of any earlier
/// ones. Throws WorkError, with Inductor's reason, for a pair that no heuristic keeps apart.
ApplyReport applyFusions(const Request& request, const std::vector<PlanReport>& reports, const Path& folder);

/// A row for each, with what `verify` last saw.
Table forcedFusionsTable(const std::vector<ForcedFusion>& fusions);

/// Sets each one's status from the files that resources/python/fusebench/hooks/fusion_check.py left in the
/// folder.
void readFusionChecks(const Path& folder, std::vector<ForcedFusion>& fusions);

} // namespace fusebench
