// Makes and stores native plans. It needs no device.
#pragma once

#include "core/support/job.h"
#include "core/workbench/catalog.h"

namespace fusebench {

/// What a use case stored, and what part of it failed.
struct Report {
    std::vector<PlanReport> plans;
    std::vector<std::string> failures;
};

struct CompileOptions {
    /// Also builds each kernel's starting config for this architecture, for registers and spills.
    std::optional<std::string> arch;
    bool build = true; ///< False builds nothing, even with an architecture.
    /// Writes each kernel's source into this folder: for `arch`, or else for the CPU.
    std::optional<Path> sourceFolder;
    std::optional<std::string> python; ///< For Inductor's kernels.
};

/// If the request's origin is Inductor, it only builds the imported Triton kernels, with the user's Python.
Report compilePlans(const Request& request, const CompileOptions& options, const Job& job);

/// "aten.mm.default (12), aten.index.Tensor": the ops that stay library calls. Empty if there is none.
std::string describeLibraryCalls(const Plan& plan);

} // namespace fusebench
