#include "core/compiler/codegen/library_matmul.h"

#include "core/support/hash.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {

Signature matmulSignature(const Program& program, ValueId matmul) {
    Signature signature{{{matmul, true, false, matmul}}};
    for (const ValueId operand : program[matmul].operands) {
        signature.parameters.push_back({operand, false, false, program[operand].storage});
    }
    return signature;
}

Routine matmulRoutine(const Program& program, ValueId matmul) {
    const Value& value = program[matmul];
    Launch launch{.arguments = {Pointer{0}}};
    std::array<Gemm::Strides, 3> strides;
    for (size_t i = 0; i < value.operands.size(); ++i) {
        const View& layout = program[value.operands[i]].layout;
        strides.at(i) = {layout.strides[0], layout.strides[1], layout.strides[2]};
        launch.arguments.emplace_back(
            Pointer{count(launch.arguments), layout.offset * elementBytes(layout.dtype)});
    }
    const Sizes& sizes = value.sizes();
    const Gemm gemm{value.dtype(),
                    sizes[0],
                    sizes[1],
                    sizes[2],
                    program[value.operands[0]].sizes()[2],
                    strides[0],
                    strides[1],
                    strides[2],
                    value.scalar.real,
                    value.beta,
                    program.multipliesInTf32(value)};
    launch.gemm = gemm;
    return {.launches = {launch}, .multiplications = gemm.multiplications()};
}

std::string matmulIdentity(const Program& program, ValueId matmul) {
    const Value& value = program[matmul];
    std::string text = fmt::format("matmul {} {} {}", nameOf(value.dtype()), value.scalar.real, value.beta);
    for (const ValueId operand : value.operands) {
        const View& layout = program[operand].layout;
        text += fmt::format(" {} {} {}", formatList(layout.sizes), formatList(layout.strides),
                            layout.offset % 128);
    }
    return sha256(program.multipliesInTf32(value) ? text + " tf32" : text);
}

} // namespace fusebench
