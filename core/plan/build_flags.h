// The flags that shape a kernel's binary, for the worker and for emitted packages alike.
#pragma once

#include "core/plan/candidate.h"

namespace fusebench {

inline std::vector<std::string> buildFlags(const Target& target) {
    if (!target.isCpu()) {
        return {"--std=c++17", "--disable-warnings", "--device-as-default-execution-space"};
    }
    // Each operation rounds by itself. Wide accesses read memory as another type than it was written as.
    return {"-std=c++17",
            "-O2",
            "-w",
            "-ffp-contract=off",
            "-fno-math-errno",
            "-fno-strict-aliasing",
            "-fno-exceptions",
            "-fno-threadsafe-statics",
            "-ftemplate-depth=4096",
            "-fPIC",
            "-fno-semantic-interposition",
            "-shared"};
}

} // namespace fusebench
