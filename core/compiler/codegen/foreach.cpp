#include "core/compiler/codegen/foreach.h"

#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/cuda_pass.h"
#include "core/compiler/codegen/cuda_routine_writer.h"
#include "core/support/containers.h"
#include "core/support/text.h"

namespace fusebench {

ForeachOutline outlineForeach(const KernelSpec& kernel,
                              const std::function<std::string(const KernelSpec&)>& functionOf) {
    const Program& program = *kernel.program;
    ForeachOutline outline;
    std::vector<std::string> distinct;
    Names names;
    const auto callOf = [&](const KernelSpec& part) {
        const size_t known = distinct.size();
        const std::string space = fmt::format("part_{}", addOnce(distinct, part.identity));
        if (distinct.size() > known) {
            outline.functions += fmt::format("namespace {} {{\n{}}}\n\n", space, functionOf(part));
        }
        std::vector<std::string> arguments;
        for (const Parameter& parameter : part.signature.parameters) {
            const std::string type = memoryType(program[parameter.value].dtype());
            if (parameter.value == part.staged) {
                arguments.emplace_back("staged");
                outline.parameters.insert(outline.parameters.end(), parameter.isWritten ? 1 : 0,
                                          type + "* out_staged");
                continue;
            }
            arguments.push_back(
                names.fresh((parameter.isWritten ? "out_" : "in_") + program.nameOf(parameter.value)));
            outline.parameters.push_back(
                fmt::format("{}{}* {}", parameter.isWritten ? "" : "const ", type, arguments.back()));
        }
        arguments.insert(arguments.end(), part.signature.checksIndices ? 1 : 0, "fault");
        return PartCall{space, join(arguments, ", ")};
    };
    if (kernel.prologue) {
        names.fresh("out_staged");
        outline.prologue = callOf(*kernel.prologue);
    }
    std::ranges::transform(kernel.parts, std::back_inserter(outline.calls), callOf);
    outline.parameters.insert(outline.parameters.end(), kernel.signature.checksIndices ? 1 : 0, "int* fault");
    return outline;
}

namespace {

/// One part's share of a launch.
struct Share {
    int64_t blocks = 0;
    std::string function;
    std::string arguments;
};

/// As a function that a part calls when it needs the vector. The first block also stores that.
void declarePrologue(CodeWriter& code, const KernelSpec& prologue, const PartCall& call) {
    const Value& vector = (*prologue.program)[prologue.staged.value()];
    code.line("alignas(32) __shared__ {} staged[{}];", memoryType(vector.dtype()), vector.layout.elements());
    code.open("const auto prologue = [&]");
    code.line("{}::run(0, {});", call.space, call.arguments);
    code.line("__syncthreads();");
    code.open("for (int i = threadIdx.x; blockIdx.x == 0 && i < {}; i += {}::THREADS)",
              vector.layout.elements(), call.space);
    code.line("out_staged[i] = staged[i];");
    code.close();
    code.close(";");
}

void openLaunch(CodeWriter& code, const Launch& launch, const std::vector<std::string>& parameters) {
    openFunction(code, fmt::format("FB_KERNEL void __launch_bounds__({})", launch.threads), launch.entry,
                 parameters);
}

/// Each block finds its part by bisection. This closes the launch's function.
Launch writeShares(CodeWriter& code, Launch launch, const std::vector<Share>& shares) {
    Sizes starts{0};
    for (const Share& share : shares) {
        starts.push_back(starts.back() + share.blocks);
    }
    const std::function<void(size_t, size_t)> choose = [&](size_t first, size_t end) {
        if (const size_t middle = (first + end) / 2; middle > first) {
            code.open("if (blockIdx.x < {})", starts[middle]);
            choose(first, middle);
            code.close();
            choose(middle, end);
        } else {
            code.line("return {}(blockIdx.x - {}, {});", shares[first].function, starts[first],
                      shares[first].arguments);
        }
    };
    choose(0, shares.size());
    code.close();
    launch.grid[0] = starts.back();
    return launch;
}

} // namespace

Config prologueConfig(const Config& launch) {
    return {{"XBLOCK", 1}, {"num_warps", launch["num_warps"]}};
}

/// The config is that of the largest part. Every other part has as many accesses for each thread, or rows
/// for each block.
Routine generateCudaForeach(const KernelSpec& kernel, const Config& config) {
    const int64_t accesses = config["XBLOCK"] / kernel.largestPart().strategy.lanes;
    const auto blockOf = [&](const KernelSpec& part) {
        return part.strategy.walksRows() ? config["XBLOCK"] : accesses * part.strategy.lanes;
    };
    // Inlining a long list would take the compiler minutes.
    const PartForm form{kernel.parts.size() > 16 ? "FB_SHARED_FUNCTION void" : "FB_FUNCTION void",
                        mostPrefetchedBytes / count(kernel.parts)};
    std::map<std::string, Sizes> temporaries;
    ForeachOutline outline = outlineForeach(kernel, [&](const KernelSpec& part) {
        const Config own = part.isPrologue() ? prologueConfig(config) : config.with("XBLOCK", blockOf(part));
        const Routine functions = cudaPartFunctions(part, own, form);
        temporaries[part.identity] = functions.temporaryBytes;
        return functions.text();
    });
    std::vector<Share> runs;
    std::vector<Share> finishes;
    int64_t scratchBytes = 0;
    for (size_t i = 0; i < kernel.parts.size(); ++i) {
        const KernelSpec& part = kernel.parts[i];
        auto [space, arguments] = outline.calls[i];
        if (part.strategy.walksRows()) {
            arguments += kernel.prologue ? ", prologue" : "";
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
    openLaunch(code, launch, outline.parameters);
    if (outline.prologue) {
        declarePrologue(code, *kernel.prologue, *outline.prologue);
    }
    routine.launches = {writeShares(code, launch, runs)};
    if (!finishes.empty()) {
        launch.entry += "_finish";
        launch.threads = partFinishThreads;
        openLaunch(code, launch, outline.parameters);
        routine.launches.push_back(writeShares(code, launch, finishes));
    }
    routine.modules = {cudaPrelude() + outline.functions + code.text()};
    return routine;
}

} // namespace fusebench
