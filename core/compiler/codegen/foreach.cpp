#include "core/compiler/codegen/foreach.h"

#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/expression_writer.h"
#include "core/support/containers.h"
#include "core/support/text.h"

namespace fusebench {

ForeachOutline outlineForeach(const KernelSpec& kernel,
                              const std::function<std::string(const KernelSpec&)>& functionOf) {
    const Program& program = *kernel.program;
    ForeachOutline outline;
    std::vector<std::string> distinct;
    Names names;
    for (const KernelSpec& part : kernel.parts) {
        const size_t known = distinct.size();
        const std::string space = fmt::format("part_{}", addOnce(distinct, part.identity));
        if (distinct.size() > known) {
            outline.functions += fmt::format("namespace {} {{\n{}}}\n\n", space, functionOf(part));
        }
        std::vector<std::string> arguments;
        for (const Parameter& parameter : part.signature.parameters) {
            arguments.push_back(
                names.fresh((parameter.isWritten ? "out_" : "in_") + program.nameOf(parameter.value)));
            outline.parameters.push_back(fmt::format("{}{}* {}", parameter.isWritten ? "" : "const ",
                                                     memoryType(program[parameter.value].dtype()),
                                                     arguments.back()));
        }
        arguments.insert(arguments.end(), part.signature.checksIndices ? 1 : 0, "fault");
        outline.calls.emplace_back(space, join(arguments, ", "));
    }
    outline.parameters.insert(outline.parameters.end(), kernel.signature.checksIndices ? 1 : 0, "int* fault");
    return outline;
}

/// The config is that of the largest part. Every other part has as many accesses for each thread.
Routine generateCudaForeach(const KernelSpec& kernel, const Config& config) {
    const int64_t accesses = config["XBLOCK"] / kernel.largestPart().strategy.lanes;
    const auto blockOf = [&](const KernelSpec& part) { return accesses * part.strategy.lanes; };
    // Inlining a long list would take the compiler minutes.
    const char* prefix = kernel.parts.size() > 16 ? "FB_SHARED_FUNCTION void" : "FB_FUNCTION void";
    const ForeachOutline outline = outlineForeach(kernel, [&](const KernelSpec& part) {
        return cudaPointwiseFunction(part, config.with("XBLOCK", blockOf(part)), prefix);
    });
    Sizes starts{0};
    for (const KernelSpec& part : kernel.parts) {
        starts.push_back(starts.back() + ceilDivide(part.shape.rows, blockOf(part)));
    }
    CodeWriter code;
    const int threads = 32 * static_cast<int>(config["num_warps"]);
    openFunction(code, fmt::format("FB_KERNEL void __launch_bounds__({})", threads), kernel.name,
                 outline.parameters);
    const std::function<void(size_t, size_t)> choose = [&](size_t first, size_t end) {
        if (const size_t middle = (first + end) / 2; middle > first) {
            code.open("if (blockIdx.x < {})", starts[middle]);
            choose(first, middle);
            code.close();
            choose(middle, end);
        } else {
            code.line("return {}::run(blockIdx.x - {}, {});", outline.calls[first].first, starts[first],
                      outline.calls[first].second);
        }
    };
    choose(0, kernel.parts.size());
    code.close();
    return {{cudaPrelude() + outline.functions + code.text()},
            {},
            {{0, kernel.name, {starts.back(), 1, 1}, threads, kernel.signature.buffers()}}};
}

} // namespace fusebench
