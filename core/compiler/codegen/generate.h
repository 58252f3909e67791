// From a scheduled nest to a tuning space, and from a config to source code and launches.
#pragma once

#include "core/compiler/codegen/signature.h"
#include "core/compiler/codegen/strategy.h"
#include "core/plan/candidate.h"

#include <memory>

namespace fusebench {

/// Everything that codegen knows about one kernel.
struct KernelSpec {
    std::shared_ptr<const Program> program;
    std::string name;
    LoopNest nest;
    NestShape shape;
    Signature signature;
    Strategy strategy;
};

struct TuningSpace {
    Space space;
    Config start;
    std::vector<Config> others; ///< For --max-autotune.
};

TuningSpace cudaSpace(const KernelSpec& kernel);
TuningSpace cpuSpace(const KernelSpec& kernel);

// The launches number their buffers as: the signature's parameters, the fault flag, then temporaries.
Routine generateCuda(const KernelSpec& kernel, const Config& config);
Routine generateCpu(const KernelSpec& kernel, const Config& config);

} // namespace fusebench
