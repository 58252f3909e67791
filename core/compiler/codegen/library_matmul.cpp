#include "core/compiler/codegen/library_matmul.h"

#include "core/plan/cublas_problem.h"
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
    const DType dtype = program[value.operands[0]].dtype();
    const Gemm gemm{dtype,
                    sizes[0],
                    sizes[1],
                    sizes[2],
                    program[value.operands[0]].sizes()[2],
                    strides[0],
                    strides[1],
                    strides[2],
                    value.scalar.real,
                    value.beta,
                    program.multipliesInTf32(value),
                    dtype != value.dtype()};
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
    const DType factors = program[value.operands[0]].dtype();
    text += factors != value.dtype() ? " of " + nameOf(factors) : "";
    return sha256(program.multipliesInTf32(value) ? text + " tf32" : text);
}

KernelSpec asLibraryKernel(KernelSpec bareTemplate, ValueId matmul) {
    bareTemplate.strategy.kind = KernelKind::Library;
    bareTemplate.matmul = matmul;
    bareTemplate.identity = sha256(bareTemplate.identity + matmulIdentity(*bareTemplate.program, matmul));
    return bareTemplate;
}

TuningSpace librarySpace() {
    return {{{{"algorithm", Field::Scale::Categorical, 0, CublasProblem::rankedAlgorithms - 1}}, {}},
            {{"algorithm", 0}},
            {}};
}

Routine libraryKernelRoutine(const KernelSpec& kernel, const Config& config) {
    const Program& program = *kernel.program;
    const Signature own = matmulSignature(program, kernel.matmul.value());
    Routine routine = matmulRoutine(program, kernel.matmul.value());
    Launch& launch = routine.launches[0];
    launch.gemm.value().algorithm = static_cast<int>(config["algorithm"]);
    for (LaunchArgument& argument : launch.arguments) {
        int& buffer = std::get<Pointer>(argument).buffer;
        buffer = kernel.signature.positionOf(program.baseOf(own.parameters[buffer].value));
    }
    return routine;
}

} // namespace fusebench
