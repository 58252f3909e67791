// Native plans as the files of a Python package. The Python is the same in every package
// (resources/python/fusebench/runtime), and reads a plan as JSON, so nothing from a user's graph ever becomes
// code.
#pragma once

#include "core/compiler/compile.h"
#include "core/compiler/package/pairing.h"

namespace fusebench {

struct PackagedKernel {
    Config config;
    /// The model of device on which it matched the reference. On any other, the package checks it before its
    /// first use.
    std::string checkedOn;
};

struct PackagedGraph {
    std::string name; ///< An identifier.
    const Compilation* compilation = nullptr;
    std::vector<PackagedKernel> kernels;
    std::string backward; ///< Of a forward graph that is joined with it.
    Pairing pairing;
};

/// Throws WorkError if PyTorch could not run the plan, naming the op or value.
void checkPackageable(const Compilation& compilation);

constexpr const char* packagePlanFile = "plan.json";
constexpr const char* packageKernelFolder = "kernels";

/// By their paths within the package.
std::map<std::string, std::string> packageFiles(const std::vector<PackagedGraph>& graphs,
                                                const Target& target);

} // namespace fusebench
