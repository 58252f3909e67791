// Lays a step out in lanes: phases, modules, kernels by stream, idle time, the host, and the other ranks.
#pragma once

#include "core/analysis/step/memory_owners.h"
#include "core/layout/lanes.h"

namespace fusebench {

Lanes lanesOf(const Account& account, const MemoryAccount& memory);

/// The modules around most of the step, such as "model.model", which names need not repeat.
std::string trunkOf(const Account& account);

/// The path's levels below the trunk, with a layer's number beside its list: {"layers.0", "mlp"}.
std::vector<std::string> levelsBelow(const std::string& trunk, const std::string& module);

} // namespace fusebench
