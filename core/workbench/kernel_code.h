// A kernel's code as people read it.
#pragma once

#include "core/catalog/catalog.h"

namespace fusebench {

struct KernelCode {
    enum class Language : std::uint8_t { Triton, Cuda, Cpp, Ptx };

    Language language = Language::Triton;
    std::string source;     ///< Without the device code that all native kernels share.
    std::string sourceNote; ///< What config it is for, or why there is none.
    std::string ptx; ///< Without debug information. Empty until the kernel is built for an architecture.
    std::string ptxNote;
};

/// A native kernel is generated again: with the config of its PTX if there is any, or else with its best.
KernelCode codeOf(const Path& database, const GraphRecord& graph, const Plan& plan, int position,
                  const KernelReport& results);

} // namespace fusebench
