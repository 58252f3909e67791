// Turns one stored value into loops, with everything that is not stored inlined into them.
#pragma once

#include "core/compiler/loops/loop_nest.h"

namespace fusebench {

struct LoweredValue {
    /// Its axes are the value's dimensions, then those that it reduces. It has one store.
    LoopNest nest;
    std::vector<NodeId> nodes; ///< The FX nodes that it runs, views included.
};

/// `stored` says which values live in memory. The value must have elements.
LoweredValue lowerValue(const Program& program, const std::vector<bool>& stored, ValueId id);

} // namespace fusebench
