// Writes a schedule down as a Plan: its kernels and their names, its calls, and its buffers.
#pragma once

#include "core/compiler/compile.h"
#include "core/compiler/schedule/scheduler.h"

namespace fusebench {

Work workOf(const std::shared_ptr<const Program>& program, const Group& group, const Overwrites& overwrites,
            const Settings& settings);

/// Completes a compilation that has its programs, and the decisions made before scheduling.
void buildPlan(Schedule schedule, const Settings& settings, Compilation& compilation);

} // namespace fusebench
