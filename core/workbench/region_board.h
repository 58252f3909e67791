// The regions of a run of the backend, as the Results page lists them while they are searched.
#pragma once

#include "core/catalog/catalog.h"
#include "core/support/table.h"

namespace fusebench {

/// Whether it is the key of a region, which is also its graph's name. A rewrite's key is none.
bool isRegion(const std::string& key);

/// A row for each region and rewrite, also for those that have no verdict yet.
Table regionBoardOf(const Database& database, const RunRecord& run);

} // namespace fusebench
