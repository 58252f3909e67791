// Inductor's own plan, put together from whatever is known of its compilation.
#pragma once

#include "core/inductor/evidence.h"
#include "core/plan/plan.h"

namespace fusebench {

/// calls -> scheduler nodes -> FX nodes -> decisions. `name` is the graph's.
Plan importPlan(const Evidence& evidence, const std::string& name);

// The passes, in order.

/// Buffers, kernels and calls: from the wrapper or, lacking one, from the scheduler's fused nodes.
void addCalls(const Evidence& evidence, Plan& plan);
/// Lists the scheduler nodes with their calls, and gives transfers the IR's indices.
void linkSchedulerNodes(const Evidence& evidence, Plan& plan);
/// Gives each call the FX nodes that it runs. Those are fewer than its origins, which also have
/// what earlier calls ran on the way to its inputs.
void linkGraphNodes(const Evidence& evidence, Plan& plan);
/// The logged ones; and derived ones for what the log, if any, does not cover.
void addFusionDecisions(const Evidence& evidence, Plan& plan);
/// Scatters in place, reused buffers, templates and padded matmuls.
void addOtherDecisions(const Evidence& evidence, Plan& plan);

Kernel kernelOf(const KernelModule& module, const std::string& path);

} // namespace fusebench
