// A Triton kernel's launch as work for a device, built from the wrapper alone: the user's model and
// data are not needed.
#pragma once

#include "core/formats/inductor/wrapper.h"
#include "core/plan/candidate.h"
#include "core/plan/plan.h"

namespace fusebench {

/// The numbers that a call passes: "xnumel=1536 ks0=384".
std::string describeSizes(const KernelModule& kernel, const WrapperCall& call);

struct LaunchData {
    std::vector<Argument> buffers; ///< Tensors that share a storage share one.
    /// For each of the call's arguments that is a pointer: its buffer, and its offset in bytes.
    std::vector<std::optional<std::pair<int, int64_t>>> places;
};

/// `pointers` say what the kernel does with each of the call's arguments, and `plan` is the wrapper's.
/// Throws WorkError if the files do not give a tensor's size.
LaunchData dataForLaunch(const WrapperCall& call, const Plan& plan,
                         const std::vector<std::optional<Argument>>& pointers);

} // namespace fusebench
