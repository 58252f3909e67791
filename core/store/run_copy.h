// A run of the backend, taken from one database into another.
#pragma once

#include "core/store/graphs.h"

namespace fusebench {

/// Its graphs with their regions and current plans, and its searches. They are added to the run `label` of
/// `to`. Copying it again brings only what has changed.
void copyRun(const Database& from, const RunRecord& run, Database& to, const std::string& label);

} // namespace fusebench
