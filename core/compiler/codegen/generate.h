// From a scheduled nest to a tuning space, and from a config to source code and launches.
#pragma once

#include "core/compiler/codegen/signature.h"
#include "core/compiler/codegen/strategy.h"
#include "core/compiler/schedule/group.h"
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
    std::string identity; ///< See Kernel::identity.
    /// Of a foreach kernel, which has no nest of its own. Its parameters are theirs, one after the other.
    std::vector<KernelSpec> parts;
    /// Of a foreach kernel: what every block runs first. Its parameters come first, too.
    std::shared_ptr<const KernelSpec> prologue;
    /// In a prologue and its parts: the vector that it leaves for them in shared memory.
    std::optional<ValueId> staged;
    std::optional<ValueId> matmul; ///< Of a library kernel.

    bool hasSecondLaunch() const;
    bool isPrologue() const { return staged && staged == nest.stores.at(0).value; }
    bool followsPrologue() const { return staged && !isPrologue(); }
    /// Without the staged vector, unless it writes that.
    std::vector<Parameter> ownParameters() const;
    const KernelSpec& largestPart() const;
    std::vector<LoopNest> nests() const;
};

KernelSpec makeKernelSpec(std::shared_ptr<const Program> program, const Group& group,
                          const Overwrites& overwrites, const Settings& settings);

struct TuningSpace {
    Space space;
    Config start;
    std::vector<Config> others; ///< For --max-autotune.
};

TuningSpace cudaSpace(const KernelSpec& kernel, const Target& target);
TuningSpace cpuSpace(const KernelSpec& kernel);

// The launches number their buffers as: the signature's parameters, the fault flag, then temporaries.
Routine generateCuda(const KernelSpec& kernel, const Config& config);
Routine generateCpu(const KernelSpec& kernel, const Config& config);

} // namespace fusebench
