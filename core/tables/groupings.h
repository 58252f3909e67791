// The `groupings` table: where the native plan and Inductor's group ops differently, and what each costs
// there.
#pragma once

#include "core/catalog/catalog.h"
#include "core/support/columns.h"

namespace fusebench {

/// For each graph that has a report of both origins. Repeats in other layers are one row.
Table groupingsTable(std::span<const PlanReport> reports);

TableNote groupingsNote();

} // namespace fusebench
