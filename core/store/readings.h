// The latest hardware counters of a graph's kernels and library calls.
#pragma once

#include "core/plan/counters.h"
#include "core/plan/plan.h"
#include "core/store/database.h"

namespace fusebench {

void saveReading(Database& database, RowId graph, Origin origin, const CounterReading& reading);

std::vector<CounterReading> listReadings(const Database& database, RowId graph, Origin origin);

} // namespace fusebench
