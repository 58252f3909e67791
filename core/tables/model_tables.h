// The tables that belong to a model and not to one plan: Inductor's metric tables, and what was
// imported from profiles, snapshots and traces.
#pragma once

#include "core/catalog/catalog.h"

namespace fusebench {

std::vector<std::string> modelTableNames();

/// `name` must be one of those. Inductor's tables have exactly its columns.
Table makeModelTable(const std::string& name, std::span<const PlanReport> reports);

} // namespace fusebench
