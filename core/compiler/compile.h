// The native compiler's driver. Compiling is a function of the graph and the plan's inputs, so a
// stored plan is compiled again when its code is needed, and loop IR is never stored.
//
// It measures nothing itself. Where a choice depends on times that the inputs lack, it estimates, and lists
// the calls as open questions. A caller with a device measures those, adds them to the inputs, and compiles
// again.
#pragma once

#include "core/compiler/codegen/generate.h"
#include "core/plan/plan.h"
#include "core/support/job.h"

namespace fusebench {

/// What one call runs: a kernel, the library's matmul, or with neither, an opaque call.
struct Work {
    std::shared_ptr<const Program> program;
    std::shared_ptr<const KernelSpec> kernel;
    std::optional<ValueId> matmul;
    std::string identity;        ///< Empty for an opaque call.
    Signature signature;         ///< A kernel that several calls share has other values in each.
    std::optional<ValueId> call; ///< The opaque one.
};

struct Compilation {
    std::shared_ptr<const Program> untouched; ///< Before any rewrite or reinplacing: the reference.
    std::shared_ptr<const Program> program;
    Plan plan;
    /// For each of the plan's, as its first call has it.
    std::vector<std::shared_ptr<const KernelSpec>> kernels;
    std::vector<Work> calls;
    std::vector<ValueId> homes; ///< For each storage, the first one in its buffer.
    std::vector<Work> questions;
    std::vector<std::string> unmet; ///< For each forced fusion that is illegal: why.
    double loopOrderSeconds = 0;
};

/// bind sizes -> decode -> rewrite -> reinplace -> inline, lower, fuse, order and allocate -> choose
/// strategies. Throws InputError for a bad setting or override, or a size without a value, and Stopped.
Compilation compile(const Graph& graph, const PlanInputs& inputs, const Job& job = {});

} // namespace fusebench
