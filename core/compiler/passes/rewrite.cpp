#include "core/compiler/passes/rewrite.h"

#include "core/compiler/passes/patterns.h"

namespace fusebench {
namespace {

/// Builds the new graph in the old one's order.
class Rewriter {
public:
    explicit Rewriter(const Graph& old) : old_(old), graph_(old), moved_(old.nodes.size(), -1) {
        graph_.nodes.clear();
    }

    void keep(NodeId id) { moved_[id] = add(old_.nodes[id], count(graph_.nodes)); }

    void replace(const Match& match) {
        const NodeId first = count(graph_.nodes);
        for (Node node : match.replacement) {
            for (const NodeId id : match.nodes) {
                const Node& origin = old_.nodes[id];
                node.origins.push_back({origin.name, origin.target});
                node.source = node.source ? node.source : origin.source;
                node.modulePath = node.modulePath.empty() ? origin.modulePath : node.modulePath;
                node.line = origin.line;
            }
            moved_[match.nodes.back()] = add(std::move(node), first);
        }
        graph_.nodes.back().tensor = old_.nodes[match.nodes.back()].tensor;
    }

    Graph finish() {
        for (Term& output : graph_.outputs) {
            link(output, count(graph_.nodes));
        }
        return std::move(graph_);
    }

private:
    NodeId add(Node node, NodeId firstOfItsMatch) {
        for (Term& argument : node.arguments) {
            link(argument, firstOfItsMatch);
        }
        graph_.nodes.push_back(std::move(node));
        return count(graph_.nodes) - 1;
    }

    void link(Term& term, NodeId firstOfItsMatch) const {
        if (term.is(Term::Kind::Node)) {
            term.integer = moved_.at(term.integer);
        }
        for (NodeId id = firstOfItsMatch; id < count(graph_.nodes) && term.is(Term::Kind::Name); ++id) {
            term = graph_.nodes[id].name == term.text
                       ? Term{.kind = Term::Kind::Node, .integer = id, .text = term.text}
                       : term;
        }
        for (Term& item : term.items) {
            link(item, firstOfItsMatch);
        }
    }

    const Graph& old_;
    Graph graph_;
    std::vector<NodeId> moved_;
};

} // namespace

Rewriting rewritePatterns(const Program& program, const std::set<std::string>& off,
                          const std::set<std::string>& named) {
    const PatternContext context(program);
    const Graph& graph = program.graph;
    Rewriting result;
    std::map<NodeId, Match> matches; // By their last nodes.
    std::set<NodeId> taken;
    for (NodeId id = 0; id < count(graph.nodes); ++id) {
        for (const Pattern& pattern : patterns()) {
            auto match = pattern.match(context, id);
            if (!match ||
                std::ranges::any_of(match->nodes, [&](NodeId node) { return taken.contains(node); })) {
                continue;
            }
            Decision decision{.kind = Decision::Kind::Rewrite,
                              .first = graph.nodes[match->nodes[0]].name,
                              .second = graph.nodes[id].name,
                              .basis = match->refusal.value_or(Decision::Class::Heuristic),
                              .rule = pattern.name,
                              .reason = match->reason,
                              .setting = pattern.name};
            const bool isNamed =
                match->nodes.size() > 1 && std::ranges::any_of(match->nodes, [&](NodeId node) {
                    return named.contains(graph.nodes[node].name);
                });
            if (!match->refusal && (isNamed || off.contains("rewrite") || off.contains(pattern.name))) {
                decision.basis = Decision::Class::Forced;
                decision.reason = (isNamed ? "An override names one of its nodes. Otherwise: "
                                           : "Switched off. Otherwise: ") +
                                  decision.reason;
            } else if (!match->refusal) {
                decision.verdict = Decision::Verdict::Accepted;
                taken.insert(match->nodes.begin(), match->nodes.end());
                matches[id] = std::move(*match);
            }
            result.decisions.push_back(std::move(decision));
        }
    }
    if (!matches.empty()) {
        Rewriter rewriter(graph);
        for (NodeId id = 0; id < count(graph.nodes); ++id) {
            if (matches.contains(id)) {
                rewriter.replace(matches[id]);
            } else if (!taken.contains(id)) {
                rewriter.keep(id);
            }
        }
        result.graph = rewriter.finish();
    }
    return result;
}

} // namespace fusebench
