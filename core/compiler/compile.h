// The native compiler's driver. Compiling is a function of the graph and the plan's inputs, so a
// stored plan is compiled again when its code is needed, and loop IR is never stored.
#pragma once

#include "core/compiler/codegen/generate.h"
#include "core/plan/plan.h"

namespace fusebench {

struct Compilation {
    std::shared_ptr<const Program> program;
    Plan plan;
    std::vector<std::shared_ptr<const KernelSpec>>
        kernels;                       ///< For each of the plan's, as its first step has it.
    std::vector<Signature> signatures; ///< For each step; empty for a library call.
};

/// bind sizes -> decode -> decide inlining -> lower -> fuse and order -> choose strategies.
/// Throws InputError for a bad setting or a size without a value.
Compilation compile(const Graph& graph, const PlanInputs& inputs);

/// Changes whenever the generated code can. Trials of different versions are never mixed.
std::string generatorVersion();

} // namespace fusebench
