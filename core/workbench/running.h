// The `run` command.
#pragma once

#include "core/batch/runner.h"

namespace fusebench {

/// Each report's last execution is this one. A plan that cannot run, or is wrong, is among the failures.
Report runPlans(const Request& request, const RunOptions& options, const Job& job);

} // namespace fusebench
