#include "core/compiler/passes/program.h"

namespace fusebench {

const std::string& Program::nameOf(ValueId id) const {
    const Value& value = values.at(id);
    return graph.nodes.at(value.aliases.empty() ? value.node : value.aliases.front()).name;
}

ValueId Program::baseOf(ValueId id) const {
    while (values.at(id).isView) {
        id = values[id].operands[0];
    }
    return id;
}

int64_t Program::storageBytes(ValueId storage) const {
    int64_t bytes = values.at(storage).layout.extentBytes();
    if (values[storage].kind == Value::Kind::Input) {
        for (const Value& value : values) {
            if (value.kind == Value::Kind::Input && value.storage == storage) {
                bytes = std::max(bytes, value.layout.extentBytes());
            }
        }
    }
    return bytes;
}

DType accumulatorType(Reduction reduction, DType operand) {
    const bool picksOne = reduction == Reduction::Max || reduction == Reduction::Min;
    return isFloating(operand) || picksOne ? arithmeticType(operand) : DType::I64;
}

} // namespace fusebench
