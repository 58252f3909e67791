// The `apply` command.
#pragma once

#include "core/handoff/apply.h"

namespace fusebench {

/// With pairs to fuse in the request, it writes the module for those instead; see handoff/forcing.h.
ApplyReport applyWinners(const Request& request, const ApplyOptions& options, const Job& job);

} // namespace fusebench
