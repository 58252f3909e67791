#pragma once

#include "core/compiler/loops/loop_nest.h"
#include "core/plan/plan.h"

namespace fusebench {

/// What becomes one call of the plan: a library call, or stored values that share a kernel.
struct Group {
    /// None for a library call, and several for a foreach kernel. They are normalised, unless `isTemplate`.
    std::vector<LoopNest> nests;
    std::vector<ValueId> members; ///< The values that it makes, in program order.
    std::vector<ValueId> reads;   ///< The stored values that it takes from memory, or scatters into.
    std::vector<NodeId> nodes;    ///< The FX nodes that it runs.
    bool isTemplate = false;      ///< Its nest is that of a matmul, with an epilogue.
    bool callsLibrary = false; ///< A template in form only: a kernel whose config is the library's algorithm.
    bool hasPrologue = false;  ///< Every block runs the first nest, whose one result the others read.

    bool isLibrary() const { return nests.empty(); }
    const LoopNest& nest() const { return nests.at(0); }
    bool runs(NodeId node) const { return std::ranges::binary_search(nodes, node); }
};

/// What was measured of groups, each run as a call of its own.
struct GroupTimes {
    /// Nothing if it was not. The question is then noted, so that the caller can measure and compile again.
    std::function<std::optional<Cost>(const Group&)> of = [](const Group&) { return std::nullopt; };
    std::string measuredOn;
};

} // namespace fusebench
