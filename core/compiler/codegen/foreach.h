// A foreach kernel is a function for each distinct part, and a caller that hands each part its pointers.
#pragma once

#include "core/compiler/codegen/generate.h"

namespace fusebench {

struct ForeachOutline {
    std::string functions; ///< Each in a namespace of its own.
    std::vector<std::string> parameters;
    std::vector<std::pair<std::string, std::string>>
        calls; ///< For each part: its namespace, and its arguments.
};

ForeachOutline outlineForeach(const KernelSpec& kernel,
                              const std::function<std::string(const KernelSpec&)>& functionOf);

} // namespace fusebench
