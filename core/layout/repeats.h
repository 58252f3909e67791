// Finds a model's repeated layers by their structure, since dumps rarely name modules. FX keeps the order in
// which ops were traced, in a backward graph too, so a stack of layers is a run of equal stretches of ops.
#pragma once

#include "core/graph/graph.h"

namespace fusebench {

struct Layer {
    NodeId first = 0;
    NodeId last = 0;
    int position = 0; ///< In its stack, from 0, in the order in which they run.
    int total = 0;
    bool isMain = false; ///< Its stack holds at least half of the graph's ops.

    /// "Layer 3 of 12", or "Repeat 3 of 12" in a lesser stack.
    std::string title() const;
};

/// In the graph's order. Ops are equal if their targets, dtypes and ranks are.
std::vector<Layer> findLayers(const Graph& graph);

} // namespace fusebench
