// Makes and stores native plans. It needs a device only to measure.
#pragma once

#include "core/analysis/what_if.h"
#include "core/support/job.h"

namespace fusebench {

struct CompileOptions {
    /// Also builds each kernel's starting config for this architecture, for registers and spills.
    std::optional<std::string> arch;
    std::optional<Config>
        config;        ///< Values that replace the starting config's. The request must name one kernel.
    bool build = true; ///< False builds nothing, even with an architecture.
    /// Writes each kernel's source into this folder: for `arch`, or else for the CPU.
    std::optional<Path> sourceFolder;
    std::optional<std::string> python; ///< For Inductor's kernels.
    /// Measures there what the plan's choices depend on, and the calls that a what-if changes.
    std::optional<std::string> device;
    CachePolicy cache = CachePolicy::Cold;
    bool keepsPlans =
        false; ///< With no settings or overrides in the request, those of the current plans stay.
};

struct CompileReport : Report {
    std::vector<WhatIf> whatIfs; ///< For each graph that the request's settings or overrides apply to.
};

/// If the request's origin is Inductor, it only builds the imported Triton kernels, with the user's Python.
CompileReport compilePlans(const Request& request, const CompileOptions& options, const Job& job);

/// "aten.convolution.default (12), aten.sort.default": the opaque library calls. Empty if there is none.
std::string describeLibraryCalls(const Plan& plan);

} // namespace fusebench
