// The fp64 reference as kernels, so that it runs at full size on the device under test. They share
// nothing with the tuned kernels but the expressions: one thread computes one element, with the
// arithmetic of resources/kernels/bounded.cuh.
#pragma once

#include "core/compiler/loops/loop_nest.h"
#include "core/plan/candidate.h"

namespace fusebench {

/// Runs the nests in order. `arguments` says which of the workload's arguments a storage lies in, and
/// every other one gets temporaries. A value that no nest writes is read from the argument
/// itself. The same source builds for every target.
Routine referenceRoutine(const Program& program, const std::vector<LoopNest>& nests, const Workload& workload,
                         const std::map<ValueId, int>& arguments);

} // namespace fusebench
