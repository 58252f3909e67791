#include "core/compiler/codegen/foreach.h"

#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/cuda_pass.h"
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

namespace {

/// One part's share of a launch.
struct Call {
    int64_t blocks = 0;
    std::string function;
    std::string arguments;
};

/// Each block finds its call by bisection.
Launch writeLaunch(CodeWriter& code, Launch launch, const std::vector<std::string>& parameters,
                   const std::vector<Call>& calls) {
    Sizes starts{0};
    for (const Call& call : calls) {
        starts.push_back(starts.back() + call.blocks);
    }
    openFunction(code, fmt::format("FB_KERNEL void __launch_bounds__({})", launch.threads), launch.entry,
                 parameters);
    const std::function<void(size_t, size_t)> choose = [&](size_t first, size_t end) {
        if (const size_t middle = (first + end) / 2; middle > first) {
            code.open("if (blockIdx.x < {})", starts[middle]);
            choose(first, middle);
            code.close();
            choose(middle, end);
        } else {
            code.line("return {}(blockIdx.x - {}, {});", calls[first].function, starts[first],
                      calls[first].arguments);
        }
    };
    choose(0, calls.size());
    code.close();
    launch.grid[0] = starts.back();
    return launch;
}

} // namespace

/// The config is that of the largest part. Every other part has as many accesses for each thread, or rows
/// for each block.
Routine generateCudaForeach(const KernelSpec& kernel, const Config& config) {
    const int64_t accesses = config["XBLOCK"] / kernel.largestPart().strategy.lanes;
    const auto blockOf = [&](const KernelSpec& part) {
        return part.strategy.walksRows() ? config["XBLOCK"] : accesses * part.strategy.lanes;
    };
    // Inlining a long list would take the compiler minutes.
    const char* prefix = kernel.parts.size() > 16 ? "FB_SHARED_FUNCTION void" : "FB_FUNCTION void";
    std::map<std::string, Sizes> temporaries;
    ForeachOutline outline = outlineForeach(kernel, [&](const KernelSpec& part) {
        const Routine functions = cudaPartFunctions(part, config.with("XBLOCK", blockOf(part)), prefix);
        temporaries[part.identity] = functions.temporaryBytes;
        return functions.text();
    });
    std::vector<Call> runs;
    std::vector<Call> finishes;
    int64_t scratchBytes = 0;
    for (size_t i = 0; i < kernel.parts.size(); ++i) {
        const KernelSpec& part = kernel.parts[i];
        auto [space, arguments] = outline.calls[i];
        if (part.strategy.walksRows()) {
            runs.push_back({ceilDivide(part.shape.rows, blockOf(part)), space + "::run", arguments});
            continue;
        }
        for (size_t next = 0; const Expr& expression : part.nest.expressions()) {
            if (expression.kind == Expr::Kind::Reduce) {
                arguments += fmt::format(", ({}*)(scratch + {})", stateType(expression), scratchBytes);
                scratchBytes += ceilDivide(temporaries[part.identity].at(next++), 16) * 16;
            }
        }
        runs.push_back({ceilDivide(part.shape.elements(), blockOf(part)), space + "::run", arguments});
        finishes.insert(finishes.end(), part.shape.reduces() ? 1 : 0, {1, space + "::finish", arguments});
    }
    Routine routine;
    Launch launch{.entry = kernel.name,
                  .threads = 32 * static_cast<int>(config["num_warps"]),
                  .arguments = pointersTo(kernel.signature.buffers()),
                  .overlapsEarlier = kernel.signature.overlapsEarlier};
    if (!finishes.empty()) {
        outline.parameters.emplace_back("char* scratch");
        launch.arguments.emplace_back(Pointer{count(kernel.signature.parameters) + 1});
        routine.temporaryBytes = {scratchBytes};
    }
    CodeWriter code;
    routine.launches = {writeLaunch(code, launch, outline.parameters, runs)};
    if (!finishes.empty()) {
        launch.entry += "_finish";
        launch.threads = partFinishThreads;
        routine.launches.push_back(writeLaunch(code, launch, outline.parameters, finishes));
    }
    routine.modules = {cudaPrelude() + outline.functions + code.text()};
    return routine;
}

} // namespace fusebench
