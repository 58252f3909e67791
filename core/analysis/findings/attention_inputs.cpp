#include "core/analysis/findings/attention_inputs.h"

#include "core/analysis/step/ops.h"
#include "core/compiler/passes/decode.h"
#include "core/graph/bind.h"
#include "core/support/containers.h"

namespace fusebench {

Masks::Masks(const Graph& graph) : graph_(graph) {
    std::map<std::string, int> numbers;
    for (const Node& node : graph.nodes) {
        bool isConstant = node.kind == NodeKind::Call || node.symbol;
        std::string text = node.symbol ? node.symbol->toString() : node.target + node.describeType();
        for (const NodeId input : node.inputs()) {
            isConstant = isConstant && constants_[input];
        }
        for (size_t i = 0; isConstant && i < node.arguments.size(); ++i) {
            node.arguments[i].visit([&](const Term& term) {
                text += " " + (term.is(Term::Kind::Node)
                                   ? "%" + std::to_string(constants_[term.integer].value())
                                   : (term.items.empty() ? term.toString()
                                                         : term.text + std::to_string(term.items.size())));
            });
        }
        constants_.push_back(isConstant ? std::optional(numbers.emplace(text, count(numbers)).first->second)
                                        : std::nullopt);
    }
}

const Node* Masks::of(const Node& attention) const {
    const std::string op = attention.opName();
    if (op == "_scaled_dot_product_cudnn_attention" || op == "_scaled_dot_product_efficient_attention") {
        return operandOf(graph_, attention, 3, "attn_bias");
    }
    return op == "_scaled_dot_product_flash_attention_for_cpu" ? operandOf(graph_, attention, -1, "attn_mask")
                                                               : nullptr;
}

MaskShape Masks::shapeOf(const Node& attention) {
    const Node* mask = of(attention);
    const auto id = static_cast<NodeId>(mask == nullptr ? 0 : mask - graph_.nodes.data());
    const Sizes queries = sizesOf(graph_, operandOf(graph_, attention, 0));
    const Sizes sizes = sizesOf(graph_, mask);
    if (sizes.size() < 2 || queries.size() < 2 || !constants_[id]) {
        return MaskShape::Other;
    }
    const auto [entry, isNew] = shapes_.emplace(constants_[id].value(), MaskShape::Other);
    try {
        if (!program_) {
            program_ = decode(bindSizes(graph_, {}));
        }
        if (const auto values = isNew ? program_->resultsByNode()[id] : std::vector<ValueId>();
            values.size() == 1) {
            entry->second = shapeOfMask(*program_, values[0]);
        }
    } catch (const InputError&) { // A size has no value, or an index is out of range.
        return MaskShape::Other;
    }
    const bool hasEveryRow = sizes.end()[-2] == queries.end()[-2] && sizes.back() > 1;
    return entry->second == MaskShape::Causal && !hasEveryRow ? MaskShape::Other : entry->second;
}

std::optional<RepeatedHeads> repeatedHeadsIn(const Graph& graph, const Node* operand) {
    const auto behind = [&](const Node* node, std::initializer_list<std::string_view> ops) {
        return node != nullptr && contains(ops, node->opName()) ? operandOf(graph, *node, 0) : nullptr;
    };
    const Node* reshaped = operand != nullptr && isCast(*operand) ? operandOf(graph, *operand, 0) : operand;
    const Node* copy = behind(reshaped, {"view", "_unsafe_view", "reshape"});
    const Sizes few = sizesOf(graph, behind(behind(copy, {"clone"}), {"expand"}));
    const Sizes many = sizesOf(graph, copy);
    const Sizes given = sizesOf(graph, reshaped);
    if (few.size() != 5 || many.size() != 5 || few[2] != 1 || many[2] < 2 ||
        given != Sizes{few[0], few[1] * many[2], few[3], few[4]}) {
        return std::nullopt;
    }
    return RepeatedHeads{copy, many[2]};
}

} // namespace fusebench
