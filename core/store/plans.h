// Plans, with their buffers, kernels, steps and decisions.
#pragma once

#include "core/plan/plan.h"
#include "core/store/database.h"

namespace fusebench {

struct PlanRecord {
    RowId id = 0;
    Origin origin = Origin::Native;
    PlanInputs inputs;
    bool isCurrent = false;
};

/// Makes it the graph's current plan of its origin. An equal plan is not stored again.
RowId savePlan(Database& database, RowId graph, const Plan& plan);

/// Oldest first.
std::vector<PlanRecord> listPlans(const Database& database, RowId graph);
std::optional<PlanRecord> currentPlan(const Database& database, RowId graph, Origin origin);

Plan loadPlan(const Database& database, const PlanRecord& record);

} // namespace fusebench
