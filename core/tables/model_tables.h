// The tables that belong to a model and not to one plan: Inductor's metric tables, and what was
// imported from profiles, snapshots and traces.
#pragma once

#include "core/catalog/catalog.h"
#include "core/support/columns.h"

namespace fusebench {

std::vector<TableNote> modelTables();

/// Inductor's tables have exactly its columns.
Table makeModelTable(const TableNote& note, std::span<const PlanReport> reports);

} // namespace fusebench
