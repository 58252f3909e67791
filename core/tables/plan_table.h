// A table whose rows belong to a plan.
#pragma once

#include "core/catalog/catalog.h"
#include "core/support/columns.h"

namespace fusebench {

/// Of kernels' names; see Request.
using Patterns = std::vector<std::string>;

struct PlanTable {
    TableNote note; ///< Without the columns that all of them have.
    std::function<void(const PlanReport&, const Patterns&, const RowSink&)> addRows;
};

/// `visit` gives each of a plan's subjects to its last argument.
template <class Subject, class Visit>
PlanTable planTable(const char* name, const char* subject, const char* howToGet,
                    const Columns<Subject>& columns, Visit visit) {
    return {{name, subject, howToGet, columns.heading()},
            [columns, visit](const PlanReport& report, const Patterns& kernels, const RowSink& sink) {
                visit(report, kernels, [&](const Subject& each) { sink(columns.rowOf(each)); });
            }};
}

// What a plan is: plan_tables.cpp
PlanTable graphsTable();
PlanTable decisionsTable();
PlanTable memoryTable();
PlanTable callsTable();
PlanTable missedFusionsTable();
PlanTable whatIfsTable();

// What was measured of it: result_tables.cpp
PlanTable kernelsTable();
PlanTable trialsTable();
PlanTable executionsTable();
PlanTable verificationsTable();
PlanTable regionsTable();

// What the hardware counted: counter_tables.cpp
PlanTable countersTable();
PlanTable stallsTable();

struct KernelTrial {
    const std::string& kernel;
    const Measured<Trial>& trial;
};

const Columns<KernelTrial>& trialColumns();
const Columns<Change>& changeColumns();

inline std::optional<double> gigabytesPerSecond(std::optional<double> bytesPerUs) {
    return bytesPerUs ? std::optional(*bytesPerUs / 1000) : std::nullopt;
}

} // namespace fusebench
