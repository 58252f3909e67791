// What a drawing has before it is laid out: groups of FX nodes, and the tensors that pass between them.
#pragma once

#include "core/layout/repeats.h"
#include "core/plan/plan.h"

#include <set>

namespace fusebench {

struct Cluster {
    enum class Kind : std::uint8_t { Node, Kernel, Fold };

    Kind kind = Kind::Node;
    std::vector<int> calls; ///< None for an input or a view; several only in a fold.
    std::vector<NodeId> nodes;
    std::vector<NodeId> taken; ///< From other clusters.
    std::optional<int> layer;

    std::optional<int> call() const {
        return kind == Kind::Fold || calls.empty() ? std::nullopt : std::optional(calls[0]);
    }
};

/// They form no cycle.
struct Clusters {
    std::vector<Cluster> list;
    std::vector<int> makers; ///< For each node, the cluster that others take it from, or -1.
};

/// The tensors that a node takes. Symbolic sizes feed nearly everything, and are left out.
std::vector<NodeId> drawnInputs(const Graph& graph, NodeId node);

/// One for each kernel, and one for each other node. A node that several kernels compute is in each.
Clusters clusterByCalls(const Graph& graph, const Plan& plan);
/// One for each node, with the first call that runs it.
Clusters clusterByNodes(const Graph& graph, const Plan& plan);

/// Finds each cluster's layer, and makes one cluster of each layer that is not open.
Clusters foldLayers(Clusters clusters, const Graph& graph, const std::vector<Layer>& layers,
                    const std::set<int>& open);

/// Keeps those of the calls and nodes, and what lies within `reach` calls upstream or downstream of them.
Clusters keepNeighbourhood(const Clusters& clusters, const std::vector<int>& calls,
                           const std::vector<NodeId>& nodes, int reach);

} // namespace fusebench
