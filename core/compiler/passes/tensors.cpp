#include "core/compiler/passes/tensors.h"

#include <fmt/core.h>

namespace fusebench {

std::map<ValueId, std::string> inputMemory(const Program& program, const NamedTensors& tensors,
                                           const std::string& file) {
    std::map<ValueId, std::string> memory;
    for (ValueId id = 0; id < count(program.values); ++id) {
        const Value& input = program[id];
        if (input.kind != Value::Kind::Input) {
            continue;
        }
        const std::string wanted = describeTensor(input.dtype(), input.sizes());
        const auto found = tensors.find(program.nameOf(id));
        if (found == tensors.end() && program.graph.nodes[input.node].kind == NodeKind::Call) {
            // Seeds for random numbers, which PyTorch would draw.
            HostTensor seeds = HostTensor::zeros(input.dtype(), input.sizes());
            for (int64_t i = 0; i < seeds.elements(); ++i) {
                seeds.set(i, Scalar::ofInteger((int64_t{input.node} << 32) + i));
            }
            memory[input.storage] = seeds.bytes;
            continue;
        }
        if (found == tensors.end()) {
            throw InputError(
                file, 0,
                fmt::format("there is no tensor {}; the graph needs it as {}", program.nameOf(id), wanted));
        }
        if (const std::string given = describeTensor(found->second.dtype, found->second.sizes);
            given != wanted) {
            throw InputError(file, 0,
                             fmt::format("{} is {}, but the graph needs {}", found->first, given, wanted));
        }
        memory[input.storage].resize(program.storageBytes(input.storage));
        writeView(input.layout, found->second, memory[input.storage]);
    }
    // Inputs that overlap in memory must agree where they do, or some of the data would be lost.
    for (ValueId id = 0; id < count(program.values); ++id) {
        const Value& input = program[id];
        if (input.kind == Value::Kind::Input && tensors.contains(program.nameOf(id)) &&
            readView(input.layout, memory[input.storage]).bytes != tensors.at(program.nameOf(id)).bytes) {
            throw InputError(
                file, 0,
                fmt::format(
                    "the graph lays elements of {} in the same memory as others, but their values differ",
                    program.nameOf(id)));
        }
    }
    return memory;
}

NamedTensors resultTensors(const Program& program, const std::function<HostTensor(ValueId)>& read) {
    NamedTensors results;
    for (ValueId id = 0; id < count(program.values); ++id) {
        if (program[id].kind == Value::Kind::Input) {
            results[program.nameOf(id)] = read(id);
        }
    }
    for (size_t position = 0; position < program.outputs.size(); ++position) {
        const ProgramOutput& output = program.outputs[position];
        const std::string name = fmt::format("output_{}", position);
        if (output.value) {
            results[name] = read(*output.value);
        } else if (output.number) {
            results[name] = HostTensor::zeros(output.number->dtype, {});
            results[name].set(0, *output.number);
        }
    }
    return results;
}

} // namespace fusebench
