#include "core/workbench/kernel_code.h"

#include "core/compiler/executable.h"
#include "core/protocol/messages.h"
#include "core/store/dumps.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::string withoutDebugging(std::string_view ptx) {
    std::string kept;
    for (const std::string_view line : split(ptx.substr(0, ptx.find("\t.section\t.debug")), '\n')) {
        const std::string_view text = trim(line);
        const bool isNoise = text.starts_with(".loc\t") || text.starts_with(".loc ") ||
                             text.starts_with(".file") || text.starts_with("$L__tmp") ||
                             text.starts_with("$L__func") || text.ends_with(" inline asm") ||
                             (text.empty() && kept.ends_with("\n\n"));
        kept += isNoise ? "" : std::string(line) + "\n";
    }
    return std::string(trim(kept));
}

void generate(const Graph& graph, const PlanInputs& inputs, const Kernel& kernel, const KernelReport& results,
              KernelCode& code) {
    const Compilation compilation = compile(graph, inputs);
    const auto& kernels = compilation.plan.kernels;
    const auto found = std::ranges::find(kernels, kernel.identity, &Kernel::identity);
    if (found == kernels.end()) {
        code.sourceNote =
            "This version of Fusebench plans the graph otherwise. Compile it again to see the code.";
        return;
    }
    const auto& outcome = results.outcome;
    const bool isCpu = !results.build && outcome && namesCpu(outcome->result.device);
    const Target target{isCpu ? "cpu" : (results.build ? results.build->arch : "sm_90")};
    const Tunable tunable = tunableKernel(compilation, static_cast<int>(found - kernels.begin()), target);
    const auto wanted =
        results.build ? results.build->config : (outcome ? outcome->result.best : std::nullopt);
    const Config config = wanted && tunable.space.allows(*wanted) ? *wanted : tunable.start;
    code.language = isCpu ? KernelCode::Language::Cpp : KernelCode::Language::Cuda;
    const Routine routine = tunable.candidate(config);
    if (routine.modules.empty()) {
        code.sourceNote = "cuBLASLt runs it, with " + config.toString() + ".";
        return;
    }
    code.source = routine.text();
    for (const char* shared : {"scalar", "memory", "block", "matmul", "hopper_matmul"}) {
        code.source = replaceAll(std::move(code.source), resource(fmt::format("kernels/{}.cuh", shared)), "");
    }
    code.source = std::string(trim(code.source));
    code.sourceNote = fmt::format("{}: {}", target.arch, config.toString());
}

} // namespace

KernelCode codeOf(const Path& database, const GraphRecord& graph, const Plan& plan, int position,
                  const KernelReport& results) {
    const Kernel& kernel = plan.kernels.at(position);
    const Database stored(database, Database::Access::Read);
    KernelCode code;
    KernelReport shown = results; // The source goes with the PTX, also with that of an experiment.
    shown.build = latestBuild(stored, kernel.key(), true);
    if (const auto& build = shown.build) {
        code.ptx = withoutDebugging(latestPtx(stored, kernel.key()));
        code.ptxNote = fmt::format("{}: {}", build->arch, build->config.toString());
    }
    if (plan.origin == Origin::Native) {
        generate(loadGraph(stored, graph).value(), plan.inputs, kernel, shown, code);
        return code;
    }
    // The decorators hold one very long line of metadata.
    const std::string source = kernel.imported().source;
    const size_t function = source.find("@triton.jit");
    code.language = kernel.triton() != nullptr ? KernelCode::Language::Triton : KernelCode::Language::Cpp;
    code.source =
        std::string(trim(std::string_view(source).substr(function == std::string::npos ? 0 : function)));
    code.sourceNote = code.source.empty() ? "The files do not have its source." : "";
    return code;
}

} // namespace fusebench
