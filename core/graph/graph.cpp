#include "core/graph/graph.h"

#include "core/support/containers.h"
#include "core/support/text.h"

namespace fusebench {

std::vector<NodeId> Node::inputs() const {
    std::vector<NodeId> found;
    for (const Term& argument : arguments) {
        argument.visit([&](const Term& term) {
            if (term.is(Term::Kind::Node)) {
                addOnce(found, static_cast<NodeId>(term.integer));
            }
        });
    }
    return found;
}

bool isMatmul(std::string_view op) {
    return contains(std::array{"mm", "addmm", "bmm", "baddbmm", "bias_addmm", "_scaled_mm", "_int_mm"}, op);
}

bool Node::isView() const {
    return kind == NodeKind::Call &&
           contains(std::array{"view", "reshape", "_unsafe_view", "permute", "t", "transpose", "expand",
                               "slice", "select", "squeeze", "unsqueeze", "split", "split_with_sizes",
                               "unbind", "alias", "detach", "as_strided", "getitem"},
                    opName());
}

std::string Node::opName() const {
    const auto parts = split(target, '.');
    return std::string(parts.size() > 1 ? parts[1] : parts[0]);
}

std::string Node::overload() const {
    const auto parts = split(target, '.');
    return parts.size() > 2 ? std::string(parts[2]) : "default";
}

std::string Node::describeType() const {
    if (tensor) {
        return nameOf(tensor->dtype) + Term::of(Term::Kind::List, "", tensor->sizes).toString();
    }
    return symbol ? "Sym(" + symbol->toString() + ")" : "";
}

int Graph::opCount() const {
    return static_cast<int>(std::count_if(nodes.begin(), nodes.end(),
                                          [](const Node& node) { return node.kind == NodeKind::Call; }));
}

bool Graph::knowsLayouts() const {
    return hasLayouts || std::all_of(nodes.begin(), nodes.end(), [](const Node& node) {
               return node.kind != NodeKind::Placeholder || !node.tensor || node.tensor->strides ||
                      node.tensor->sizes.empty();
           });
}

std::optional<NodeId> Graph::find(std::string_view name) const {
    for (NodeId id = 0; id < count(nodes); ++id) {
        if (nodes[id].name == name) {
            return id;
        }
    }
    return std::nullopt;
}

} // namespace fusebench
