// Profiles, memory snapshots and Dynamo's events as tables, which is how they are stored and exported.
#pragma once

#include "core/formats/profile/kineto.h"
#include "core/formats/profile/memory_snapshot.h"
#include "core/formats/profile/step_times.h"
#include "core/formats/trace/torch_trace.h"
#include "core/support/columns.h"
#include "core/support/table.h"

namespace fusebench {

using NamedTables = std::map<std::string, Table>;

/// "steps", "profile_kernels" and "profile_regions".
NamedTables tablesOf(const Profile& profile);
/// "wall_steps" and "optimizers".
NamedTables tablesOf(const StepTimes& times);
NamedTables tablesOf(const NamedSettings& settings);
/// "snapshot_timeline" and "snapshot_peak".
NamedTables tablesOf(const MemorySnapshot& snapshot);
/// Appends to "dynamo_events", "compilations" and "torch_settings".
void addEvents(const TraceCompilation& compilation, NamedTables& tables);

/// All of them.
std::vector<TableNote> measurementTables();

} // namespace fusebench
