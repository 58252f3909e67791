// A foreach kernel is a function for each distinct part, and a caller that hands each part its pointers.
#pragma once

#include "core/compiler/codegen/generate.h"

namespace fusebench {

struct PartCall {
    std::string space; ///< Its namespace.
    std::string arguments;
};

struct ForeachOutline {
    std::string functions; ///< Each in a namespace of its own.
    std::vector<std::string> parameters;
    std::optional<PartCall> prologue;
    std::vector<PartCall> calls;
};

/// In place of a prologue's result, the calls name `staged`, which the caller declares. Its own parameter is
/// `out_staged`.
ForeachOutline outlineForeach(const KernelSpec& kernel,
                              const std::function<std::string(const KernelSpec&)>& functionOf);

} // namespace fusebench
