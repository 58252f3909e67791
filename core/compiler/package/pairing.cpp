#include "core/compiler/package/pairing.h"

#include "core/support/containers.h"

#include <numeric>

namespace fusebench {
namespace {

bool isTangent(const Node& node) {
    return node.name.starts_with("tangents_");
}

bool hasTypeOf(const Program& program, int position, const Value& wanted) {
    const auto output = program.outputs.at(position).value;
    return output && program[*output].dtype() == wanted.dtype() && program[*output].sizes() == wanted.sizes();
}

/// Gives each tangent the first output that fits, after that of the one before it.
std::vector<int> matchInOrder(const Program& forward, const std::vector<int>& outputs,
                              const std::vector<const Value*>& tangents) {
    std::vector<int> matched;
    for (const int output : outputs) {
        if (matched.size() < tangents.size() && hasTypeOf(forward, output, *tangents[matched.size()])) {
            matched.push_back(output);
        }
    }
    return matched;
}

/// The first outputs, as far as they are computed from an input that gets a gradient.
std::vector<int> differentiableOutputs(const Program& forward, const Program& backward, int outputs) {
    std::vector<bool> isReached;
    for (size_t placeholder = 0; const Node& node : forward.graph.nodes) {
        const bool isFed =
            node.kind == NodeKind::Placeholder
                ? backward.outputs[placeholder++].value.has_value()
                : std::ranges::any_of(node.inputs(), [&](NodeId input) -> bool { return isReached[input]; });
        isReached.push_back(isFed && !(node.tensor && node.tensor->dtype < DType::F16));
    }
    std::vector<int> positions(outputs);
    std::iota(positions.begin(), positions.end(), 0);
    return filtered(positions, [&](int position) {
        const Term& output = forward.graph.outputs[position];
        return output.is(Term::Kind::Node) && isReached[output.integer];
    });
}

} // namespace

std::vector<ValueId> placeholderTensors(const Program& program) {
    std::vector<ValueId> inputs;
    for (ValueId id = 0; id < count(program.values); ++id) {
        if (program[id].kind == Value::Kind::Input &&
            program.graph.nodes[program[id].node].kind == NodeKind::Placeholder) {
            inputs.push_back(id);
        }
    }
    return inputs;
}

std::optional<Pairing> pairGraphs(const Program& forward, const Program& backward) {
    const auto saved = std::ranges::count_if(backward.graph.nodes, [](const Node& node) {
        return node.kind == NodeKind::Placeholder && !isTangent(node);
    });
    Pairing pairing{count(forward.outputs) - static_cast<int>(saved)};
    if (pairing.userOutputs < 1 || forward.outputs.size() != forward.graph.outputs.size() ||
        count(backward.outputs) !=
            std::ranges::count(forward.graph.nodes, NodeKind::Placeholder, &Node::kind)) {
        return std::nullopt;
    }
    std::vector<const Value*> tangents;
    for (const ValueId input : placeholderTensors(backward)) {
        const int position = pairing.userOutputs + count(pairing.sources);
        if (isTangent(backward.graph.nodes[backward[input].node])) {
            tangents.push_back(&backward[input]);
        } else if (tangents.empty() && hasTypeOf(forward, position, backward[input])) {
            pairing.sources.push_back(position);
        } else {
            return std::nullopt;
        }
    }
    std::vector<int> outputs = differentiableOutputs(forward, backward, pairing.userOutputs);
    const std::vector<int> fromFront = matchInOrder(forward, outputs, tangents);
    std::ranges::reverse(outputs);
    std::ranges::reverse(tangents);
    const std::vector<int> fromBack = matchInOrder(forward, outputs, tangents);
    if (fromFront.size() != tangents.size() ||
        !std::equal(fromFront.begin(), fromFront.end(), fromBack.rbegin())) {
        return std::nullopt;
    }
    // AOTAutograd gives no tangent to a view of an input or of another output: its runtime makes that anew.
    const auto storageOf = [&](int position) {
        return forward[forward.outputs[position].value.value()].storage;
    };
    for (const int output : outputs) {
        if (forward.outputs[output].value && !contains(fromFront, output) &&
            (forward[storageOf(output)].kind == Value::Kind::Input ||
             std::ranges::any_of(fromFront,
                                 [&](int other) { return storageOf(other) == storageOf(output); }))) {
            return std::nullopt;
        }
    }
    append(pairing.sources, fromFront);
    return pairing;
}

} // namespace fusebench
