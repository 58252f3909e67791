#include "core/compiler/generator_version.h"

#include "core/compiler/codegen/cuda_kinds.h"
#include "core/formats/python/fx_readable.h"
#include "core/plan/build_flags.h"
#include "core/support/containers.h"
#include "core/support/hash.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace fusebench {
namespace {

/// The start, the other starting points, and each field at its ends.
std::vector<Config> probedConfigs(const TuningSpace& tuning) {
    std::vector<Config> configs = tuning.others;
    configs.push_back(tuning.start);
    for (const Field& field : tuning.space.fields) {
        for (const int64_t value : {field.minimum, field.maximum}) {
            if (const Config config = tuning.start.with(field.name, value); tuning.space.allows(config)) {
                addOnce(configs, config);
            }
        }
    }
    return configs;
}

std::string describe(const Routine& routine, std::string_view prelude) {
    std::string text = formatList(routine.temporaryBytes);
    for (const Code& code : routine.modules) {
        const std::string_view source = textOf(code);
        text += withoutComments(source.substr(source.starts_with(prelude) ? prelude.size() : 0));
    }
    for (const Launch& launch : routine.launches) {
        text += fmt::format("{} {} {} {}\n", formatList(launch.grid), launch.threads, launch.sharedBytes,
                            fmt::join(launch.buffers(), " "));
    }
    return text;
}

std::string versionFor(const std::vector<Target>& targets) {
    const bool isCpu = targets.at(0).isCpu();
    const std::string prelude = isCpu ? std::string(resource("kernels/scalar.cuh")) : cudaPrelude();
    std::string text = join(buildFlags(targets[0]), " ") + withoutComments(prelude);
    for (const PointwiseOp& op : pointwiseOps()) {
        text += fmt::format("{} {} {}\n", op.name, op.code, op.wrappingCode);
    }
    for (const Compilation& probe : compileProbes()) {
        for (const auto& kernel : probe.kernels) {
            for (const Target& target : targets) {
                for (const Config& config :
                     probedConfigs(isCpu ? cpuSpace(*kernel) : cudaSpace(*kernel, target))) {
                    text += describe(isCpu ? generateCpu(*kernel, config) : generateCuda(*kernel, config),
                                     prelude);
                }
            }
        }
    }
    return sha256(text).substr(0, 12);
}

} // namespace

std::string withoutComments(std::string_view source) {
    std::string code;
    for (const std::string_view line : split(source, '\n')) {
        if (const std::string_view statement = trim(line.substr(0, line.find("//"))); !statement.empty()) {
            code.append(statement).push_back('\n');
        }
    }
    return code;
}

std::vector<Compilation> compileProbes() {
    const auto probe = [](const char* file, const std::map<std::string, std::string>& settings) {
        return compile(readFxGraph(resource(file), file), {.settings = settings});
    };
    std::vector<Compilation> probes;
    probes.push_back(probe("generator/probes.txt", {{"force_template", "on"}, {"max_peak_increase", "100"}}));
    probes.push_back(probe("generator/backend_probes.txt", {{"force_template", "on"},
                                                            {"tune_library", "on"},
                                                            {"dependent_launch", "on"},
                                                            {"shared_launch", "on"},
                                                            {"norm_prologue", "on"},
                                                            {"few_rows", "on"}}));
    return probes;
}

std::string generatorVersion(const Target& target) {
    if (target.isCpu()) {
        static const std::string forCpu = versionFor({target});
        return forCpu;
    }
    static const std::string forGpus = versionFor({{"sm_80"}, {"sm_90"}});
    return forGpus;
}

} // namespace fusebench
