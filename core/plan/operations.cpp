#include "core/plan/operations.h"

#include "core/graph/bind.h"
#include "core/plan/traffic.h"
#include "core/support/containers.h"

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
    std::unordered_map<std::string_view, std::optional<double>> ofNodes;
    for (const Node& node : graph.nodes) {
        ofNodes[node.name] = operationsOf(graph, node, sizes);
    }
    std::vector<std::optional<double>> ofSteps;
    for (const Step& step : plan.steps) {
        auto total = step.nodes.empty() || (!step.kernel && !isMatmul(libraryOp(step))) ? std::nullopt
                                                                                        : std::optional(0.0);
        for (const std::string& name : step.nodes) {
            const auto own = ofNodes[name];
            total = total && own ? std::optional(*total + *own) : std::nullopt;
        }
        ofSteps.push_back(total);
    }
    return ofSteps;
}

} // namespace fusebench
