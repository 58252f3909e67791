// Hands tuned native plans to PyTorch, as a package of custom ops that needs no Fusebench.
#pragma once

#include "core/batch/batch.h"
#include "core/catalog/request.h"
#include "core/support/job.h"
#include "core/support/table.h"

namespace fusebench {

struct EmitOptions {
    std::optional<Path> folder;
    std::optional<std::string> device; ///< Whose winners are taken.
    std::optional<std::string> arch;   ///< For kernels that were not tuned, where the GPU is elsewhere.
};

struct EmitReport {
    Table graphs;
    std::string done;
    std::vector<std::string> nextSteps;
    std::vector<std::string> failures; ///< The graphs that were left out, each with its cause.
};

/// The batch is compiled and stored.
EmitReport emitBatch(const Batch& batch, const EmitOptions& options, const Launcher& launcher,
                     const Path& folder, const Job& job);

} // namespace fusebench
