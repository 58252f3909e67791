// The patterns of rewrite.h.
#pragma once

#include "core/compiler/passes/program.h"
#include "core/plan/plan.h"

namespace fusebench {

/// What a pattern may ask about the graph.
struct PatternContext {
    explicit PatternContext(const Program& decoded);

    const Node& node(NodeId id) const { return program.graph.nodes[id]; }
    /// The node's one result. Null if it has not exactly one, or is a library call.
    const Value* valueOf(NodeId id) const;
    /// The argument at that position, if it is a node.
    std::optional<NodeId> operand(NodeId id, size_t position) const;

    const Program& program;
    std::vector<std::vector<ValueId>> results;
    std::vector<std::vector<NodeId>> users; ///< An output counts as the user -1.
};

struct Match {
    std::vector<NodeId> nodes; ///< Those that it replaces, in order. Only the last has users outside.
    /// The last gives the result. A Name among their arguments that is one of their names stands for that
    /// node.
    std::vector<Node> replacement;
    std::string reason;
    std::optional<Decision::Class> refusal;
};

struct Pattern {
    const char* name;
    /// Tries the node as the last of the pattern.
    std::optional<Match> (*match)(const PatternContext& context, NodeId last);
};

std::span<const Pattern> patterns();

} // namespace fusebench
