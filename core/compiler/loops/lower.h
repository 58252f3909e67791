// Turns one stored value into loops, with everything that is not stored inlined into them.
#pragma once

#include "core/compiler/loops/loop_nest.h"

namespace fusebench {

struct LoweredValue {
    /// Its axes are the value's dimensions, or those of a scatter's updates, then those that it reduces.
    /// It has one store.
    LoopNest nest;
    std::vector<NodeId> nodes; ///< The FX nodes that it runs, views included.
};

/// `stored` says which values live in memory. The value must have elements.
LoweredValue lowerValue(const Program& program, const std::vector<bool>& stored, ValueId id);

/// The nest that a matmul stands for, with the axes of loop_nest.h. It is not normalised.
LoopNest lowerMatmul(const Program& program, ValueId id);

/// The FX nodes that a step runs if it computes the value. An op that returns a view of what it has itself
/// stored is run by the step that stores it, and not by those that look through the view.
std::vector<NodeId> nodesRunFor(const Program& program, ValueId id);

} // namespace fusebench
