// Native plans as the files of a Python package. The Python is the same in every package (resources/package),
// and reads a plan as JSON, so nothing from a user's graph ever becomes code.
#pragma once

#include "core/compiler/compile.h"
#include "core/compiler/package/pairing.h"

namespace fusebench {

struct PackagedGraph {
    std::string name; ///< An identifier.
    const Compilation* compilation = nullptr;
    std::vector<Config> configs;
    std::string backward; ///< Of a forward graph that is joined with it.
    Pairing pairing;
};

/// Why PyTorch could not run the plan, naming the op or value; nothing if it can.
std::optional<std::string> whyNotPackaged(const Compilation& compilation);

constexpr const char* packagePlanFile = "plan.json";
constexpr const char* packageKernelFolder = "kernels";

/// By their paths within the package. `tunedOn` is a device's model, or empty.
std::map<std::string, std::string> packageFiles(const std::vector<PackagedGraph>& graphs,
                                                const Target& target, const std::string& tunedOn);

} // namespace fusebench
