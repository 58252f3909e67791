#include "core/compiler/passes/program.h"
#include <set>

namespace fusebench {

const std::string& Program::nameOf(ValueId id) const {
    const Value& value = values.at(id);
    return graph.nodes.at(value.aliases.empty() ? value.node : value.aliases.front()).name;
}

bool Value::dependsOnOrder() const {
    const bool picksOne = reduction == Reduction::Max || reduction == Reduction::Min;
    const bool mergesExactly = accumulates && (picksOne || !isFloating(dtype()));
    return kind == Kind::Scatter && !dimensions.empty() && !mergesExactly;
}

std::vector<ValueId> Program::results() const {
    std::vector<ValueId> kept;
    for (const ProgramOutput& output : outputs) {
        if (output.value) {
            kept.push_back(*output.value);
        }
    }
    for (const Assertion& assertion : assertions) {
        kept.push_back(assertion.holds);
    }
    return kept;
}

bool Program::regroups(const Value& value) const {
    const auto squeezed = [](Sizes sizes) {
        std::erase(sizes, 1);
        return sizes;
    };
    return value.kind == Value::Kind::Reshape &&
           squeezed(value.sizes()) != squeezed(values[value.operands[0]].sizes());
}

ValueId Program::baseOf(ValueId id) const {
    while (values.at(id).isView) {
        id = values[id].operands[0];
    }
    return id;
}

std::vector<std::vector<ValueId>> Program::resultsByNode() const {
    std::vector<std::vector<ValueId>> results(graph.nodes.size());
    for (ValueId id = 0; id < count(values); ++id) {
        if (values[id].isNodeResult) {
            results[values[id].node].push_back(id);
        }
        for (const NodeId alias : values[id].aliases) {
            results[alias].push_back(id);
        }
    }
    return results;
}

int64_t Program::storageBytes(ValueId storage) const {
    const auto shared = sharedInputBytes.find(storage);
    return std::max(values.at(storage).layout.extentBytes(),
                    shared != sharedInputBytes.end() ? shared->second : 0);
}

DType accumulatorType(Reduction reduction, DType operand) {
    const bool picksOne = reduction == Reduction::Max || reduction == Reduction::Min;
    return isFloating(operand) || picksOne ? arithmeticType(operand) : DType::I64;
}

std::vector<ValueId> Program::ancestorsOf(ValueId last) const {
    std::vector<ValueId> ancestors;
    for (std::set<ValueId> open{last}; !open.empty();) {
        ancestors.push_back(open.extract(std::prev(open.end())).value());
        open.insert(values[ancestors.back()].operands.begin(), values[ancestors.back()].operands.end());
    }
    return {ancestors.rbegin(), ancestors.rend()};
}

} // namespace fusebench
