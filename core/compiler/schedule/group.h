#pragma once

#include "core/compiler/loops/loop_nest.h"

namespace fusebench {

/// What becomes one step of the plan: a library call, or stored values that share a loop nest.
struct Group {
    std::optional<LoopNest> nest; ///< Normalised. Empty for a library call.
    std::vector<ValueId> members; ///< The values that it makes, in program order.
    std::vector<ValueId> reads;   ///< The stored values that it takes from memory.
    std::vector<NodeId> nodes;    ///< The FX nodes that it runs.
};

} // namespace fusebench
