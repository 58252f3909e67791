#include "core/plan/operations.h"

#include "core/graph/bind.h"
#include "core/plan/traffic.h"
#include "core/support/containers.h"

#include <set>
#include <unordered_map>

namespace fusebench {
namespace {

std::optional<double> elementsOf(const Node& node, const Bindings& sizes) {
    const auto bytes = bytesOf(node, sizes);
    return bytes ? std::optional(static_cast<double>(*bytes) /
                                 static_cast<double>(elementBytes(node.tensor.value().dtype)))
                 : std::nullopt;
}

std::optional<double> operationsOf(const Graph& graph, const Node& node, const Bindings& sizes) {
    static constexpr std::array moves{"clone",         "copy",
                                      "copy_",         "convert_element_type",
                                      "_to_copy",      "cat",
                                      "full",          "iota",
                                      "embedding",     "index",
                                      "gather",        "constant_pad_nd",
                                      "flip",          "rev",
                                      "scalar_tensor", "empty",
                                      "slice_scatter", "select_scatter",
                                      "index_put",     "index_put_",
                                      "scatter",       "repeat"};
    const auto inputs = node.inputs();
    if (node.kind != NodeKind::Call || node.symbol || node.isView() || contains(moves, node.opName())) {
        return 0;
    }
    auto elements = elementsOf(node, sizes);
    if (isMatmul(node.opName())) {
        const bool hasBias = node.opName().find("add") != std::string::npos;
        const Term* left = findArgument(node.arguments, hasBias ? 1 : 0, "mat1");
        const auto& type =
            left != nullptr && left->is(Term::Kind::Node) ? graph.nodes[left->integer].tensor : std::nullopt;
        const auto depth = type && !type->sizes.empty() ? evaluate(type->sizes.back(), sizes) : std::nullopt;
        return elements && depth ? std::optional(2 * *elements * depth->asReal()) : std::nullopt;
    }
    // A reduction reads more than it makes, and one with several results has no type of its own.
    for (const NodeId input : inputs) {
        elements = std::max(elements, elementsOf(graph.nodes[input], sizes));
    }
    return elements;
}

} // namespace

std::vector<std::optional<double>> countOperations(const Graph& graph, const Plan& plan) {
    Bindings sizes = plan.inputs.bindings;
    sizes.insert(graph.hints.begin(), graph.hints.end());
    std::unordered_map<std::string_view, NodeId> ids;
    for (NodeId id = 0; id < count(graph.nodes); ++id) {
        ids[graph.nodes[id].name] = id;
    }
    std::vector<std::optional<double>> ofCalls;
    for (const Call& call : plan.calls) {
        std::set<NodeId, std::greater<>> nodes;
        bool isKnown = !call.nodes.empty() && (call.kernel || isMatmul(libraryOp(call)));
        for (const std::string& name : call.nodes) {
            ids.contains(name) ? void(nodes.insert(ids.at(name))) : void(isKnown = false);
        }
        auto total = isKnown ? std::optional(0.0) : std::nullopt;
        std::map<NodeId, double> shares; // Of a node's elements, those that its users in the call take.
        for (const NodeId id : nodes) {
            const Node& node = graph.nodes[id];
            const double share = shares.emplace(id, 1).first->second;
            const auto own = operationsOf(graph, node, sizes);
            total = total && own ? std::optional(*total + share * *own) : std::nullopt;
            for (const NodeId input : node.inputs()) {
                const auto taken = own == 0 ? elementsOf(node, sizes) : std::nullopt;
                const auto all = elementsOf(graph.nodes[input], sizes);
                shares[input] =
                    std::max(shares[input], taken && all > 0 ? std::min(1.0, share * *taken / *all) : share);
            }
        }
        ofCalls.push_back(total);
    }
    return ofCalls;
}

} // namespace fusebench
