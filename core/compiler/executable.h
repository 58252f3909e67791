// A compilation as work for a device: one kernel on its own, or the whole plan.
#pragma once

#include "core/compiler/compile.h"
#include "core/formats/files/safetensors.h"

namespace fusebench {

/// The kernel with seeded inputs of its own, and the reference for its outputs.
Tunable tunableKernel(const Compilation& compilation, int kernel, const Target& target,
                      std::uint64_t seed = 0);

/// The same for any call that is not opaque, or for an open question. The library's matmul has nothing to
/// tune.
Tunable tunableWork(const Work& work, const Target& target, std::uint64_t seed = 0);

/// Where a search for the kernel starts, and what runs if it has not been tuned.
Config defaultConfig(const Compilation& compilation, int kernel, const Target& target);

std::vector<Config> defaultConfigs(const Compilation& compilation, const Target& target);

/// The source and launches of one kernel.
Routine kernelRoutine(const Compilation& compilation, int kernel, const Target& target, const Config& config);

class Executable {
public:
    /// `configs` has one for each kernel. Throws WorkError, naming the ops, if the plan has opaque calls.
    Executable(const Compilation& compilation, const Target& target, const std::vector<Config>& configs);

    const Routine& routine() const { return routine_; }

    /// Seeded inputs, with the untouched graph as the reference: every op on its own, none fused or inlined.
    Workload seededWorkload(std::uint64_t seed) const;
    /// The given inputs, and no reference. Throws InputError naming `file` if they do not fit.
    Workload workloadWith(const NamedTensors& inputs, const std::string& file) const;

    /// The outputs and inputs (see passes/tensors.h), given each argument's memory after a run.
    NamedTensors results(const std::vector<std::string>& memory) const;
    /// The message of the graph's first assertion that does not hold there.
    std::optional<std::string> failedAssertion(const std::vector<std::string>& memory) const;

private:
    void addArguments();
    int argumentOf(ValueId value) const { return arguments_.at(homes_[(*program_)[value].storage]); }

    std::shared_ptr<const Program> untouched_;
    std::shared_ptr<const Program> program_;
    std::vector<ValueId> homes_;
    std::map<ValueId, int> arguments_; ///< For the homes of the inputs and the outputs.
    Workload workload_;
    Routine routine_;
};

/// Why the plan cannot be run as a whole, naming the ops; nothing if it can.
std::optional<std::string> whyNotRunnable(const Plan& plan);

} // namespace fusebench
