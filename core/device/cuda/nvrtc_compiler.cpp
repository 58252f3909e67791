// Builds cubins with NVRTC, which needs no GPU, and reads ptxas's report on them.
#include "core/device/cuda/nvrtc_compiler.h"

#include "core/device/backends.h"
#include "core/device/cuda/library.h"
#include "core/plan/build_flags.h"
#include "core/protocol/ptxas_report.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/format.h>
#include <nvrtc.h>

namespace fusebench {
namespace {

struct Nvrtc {
    CudaLibrary library{"libnvrtc.so." + std::to_string(cudaMajorVersion())};

    FUSEBENCH_IMPORT(nvrtcVersion);
    FUSEBENCH_IMPORT(nvrtcGetNumSupportedArchs);
    FUSEBENCH_IMPORT(nvrtcGetSupportedArchs);
    FUSEBENCH_IMPORT(nvrtcCreateProgram);
    FUSEBENCH_IMPORT(nvrtcDestroyProgram);
    FUSEBENCH_IMPORT(nvrtcCompileProgram);
    FUSEBENCH_IMPORT(nvrtcGetProgramLogSize);
    FUSEBENCH_IMPORT(nvrtcGetProgramLog);
    FUSEBENCH_IMPORT(nvrtcGetCUBINSize);
    FUSEBENCH_IMPORT(nvrtcGetCUBIN);
    FUSEBENCH_IMPORT(nvrtcGetPTXSize);
    FUSEBENCH_IMPORT(nvrtcGetPTX);

    std::pair<int, int> numbers() const {
        std::pair<int, int> found;
        nvrtcVersion(&found.first, &found.second);
        return found;
    }
    std::string version() const { return fmt::format("{}.{}", numbers().first, numbers().second); }
    bool hasCache() const { return numbers() >= std::pair(12, 9); }

    /// NVRTC opens this one by its bare name, which fails outside the loader's path unless it is loaded
    /// already.
    CudaLibrary builtins{"libnvrtc-builtins.so." + version()};
};

const Nvrtc& nvrtc() {
    static const Nvrtc loaded;
    return loaded;
}

std::vector<std::string> knownArchitectures() {
    int total = 0;
    nvrtc().nvrtcGetNumSupportedArchs(&total);
    std::vector<int> numbers(total);
    nvrtc().nvrtcGetSupportedArchs(numbers.data());
    std::vector<std::string> names(total);
    std::transform(numbers.begin(), numbers.end(), names.begin(),
                   [](int number) { return fmt::format("sm_{}", number); });
    return names;
}

BuildReply compileSource(const Target& target, const std::string& source) {
    const Nvrtc& api = nvrtc();
    nvrtcProgram program = nullptr;
    if (api.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr) != NVRTC_SUCCESS) {
        throw WorkError("NVRTC cannot start a compilation");
    }
    const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(&program,
                                                                                 api.nvrtcDestroyProgram);
    // Every sm_90 GPU has the instructions of sm_90a.
    const std::string architecture =
        "--gpu-architecture=" + target.arch + (target.arch == "sm_90" ? "a" : "");
    std::vector options{architecture.c_str(), "--ptxas-options=-v", "--minimal"};
    if (api.hasCache()) { // It would start the driver in every builder, and a hit has no ptxas report.
        options.push_back("--no-cache");
    }
    if (target.withLines) {
        options.push_back("--generate-line-info");
    }
    const std::vector<std::string> flags = buildFlags(target);
    for (const std::string& flag : flags) {
        options.push_back(flag.c_str());
    }
    const nvrtcResult result = api.nvrtcCompileProgram(program, count(options), options.data());

    BuildReply reply{.compiler = nvrtcName()};
    size_t size = 0;
    api.nvrtcGetProgramLogSize(program, &size);
    reply.log.resize(size);
    api.nvrtcGetProgramLog(program, reply.log.data());
    std::erase(reply.log, '\0');
    if (result != NVRTC_SUCCESS || api.nvrtcGetCUBINSize(program, &size) != NVRTC_SUCCESS) {
        reply.status =
            result == NVRTC_ERROR_OUT_OF_MEMORY ? BuildReply::Status::CutShort : BuildReply::Status::Rejected;
        return reply;
    }
    reply.binary.resize(size);
    api.nvrtcGetCUBIN(program, reply.binary.data());
    reply.resources = readPtxasReport(reply.log);
    if (api.nvrtcGetPTXSize(program, &size) == NVRTC_SUCCESS) {
        reply.ptx.resize(size);
        api.nvrtcGetPTX(program, reply.ptx.data());
        std::erase(reply.ptx, '\0');
    }
    return reply;
}

} // namespace

std::string nvrtcName() {
    return "NVRTC " + nvrtc().version();
}

BuildReply buildForGpu(const Target& target, const std::string& source) {
    try {
        // A last letter, as in sm_90a, asks for the instructions of one chip or family.
        const bool hasSuffix = target.arch.ends_with('a') || target.arch.ends_with('f');
        const auto known = knownArchitectures();
        if (!contains(known, target.arch.substr(0, target.arch.size() - (hasSuffix ? 1 : 0)))) {
            return {.status = BuildReply::Status::UnknownTarget,
                    .log = fmt::format("{} does not know the architecture '{}'; it knows {}", nvrtcName(),
                                       target.arch, join(known, ", "))};
        }
        return compileSource(target, source);
    } catch (const WorkError& error) {
        return {.status = BuildReply::Status::NoCompiler, .log = error.what()};
    }
}

} // namespace fusebench
