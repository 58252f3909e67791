// Plans, with their buffers, kernels, calls and decisions.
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

/// The graph's native plans stay stored, but none is current.
void retireNativePlans(Database& database, RowId graph);

/// The names of the calls of each of Inductor's other plans in the same model.
std::vector<std::vector<std::string>> callsOfOtherPlans(const Database& database, RowId model, RowId plan);

/// Oldest first.
std::vector<PlanRecord> listPlans(const Database& database, RowId graph);
std::optional<PlanRecord> currentPlan(const Database& database, RowId graph, Origin origin);

Plan loadPlan(const Database& database, const PlanRecord& record);

} // namespace fusebench
