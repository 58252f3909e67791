// What fused attention is given that it need not be.
#pragma once

#include "core/compiler/reference/masks.h"
#include <map>

namespace fusebench {

/// Tells the shapes of a graph's masks. Equal ones, as its layers have, are evaluated once.
class Masks {
public:
    /// The graph must outlive this.
    explicit Masks(const Graph& graph);

    /// Null if the attention has none.
    const Node* of(const Node& attention) const;
    /// Other for one that depends on the graph's inputs.
    MaskShape shapeOf(const Node& attention);

private:
    const Graph& graph_;
    /// For each node that depends on no input, a number that it shares with those that compute the same.
    std::vector<std::optional<int>> constants_;
    std::optional<Program> program_;
    std::map<int, MaskShape> shapes_;
};

/// Keys or values of which each head is copied several times in a row.
struct RepeatedHeads {
    const Node* copy = nullptr;
    int64_t times = 1;
};

std::optional<RepeatedHeads> repeatedHeadsIn(const Graph& graph, const Node* operand);

} // namespace fusebench
