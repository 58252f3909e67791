#include "core/compiler/package/package.h"

#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/executable.h"
#include "core/compiler/package/steps_json.h"
#include "core/support/hash.h"
#include "core/support/resources.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Files = std::map<std::string, std::string>;

/// Writes each kernel's source, with an #include in place of what all of them start with.
Json describeKernels(const PackagedGraph& graph, const Target& target, Files& files) {
    const std::string prelude = target.isCpu() ? std::string(resource("kernels/scalar.cuh")) : cudaPrelude();
    files[fmt::format("{}/fusebench.cuh", packageKernelFolder)] = prelude;
    Json kernels = Json::array();
    for (int kernel = 0; kernel < count(graph.configs); ++kernel) {
        const Routine routine = kernelRoutine(*graph.compilation, kernel, target, graph.configs[kernel]);
        require(routine.modules.size() == 1 && routine.modules[0].starts_with(prelude),
                "a kernel lacks the prelude");
        // With its hash, so that a running program cannot launch one version with another's grid.
        const std::string file = fmt::format("{}/{}_{}_{:.8}.{}", packageKernelFolder, graph.name,
                                             graph.compilation->plan.kernels[kernel].name,
                                             sha256(routine.modules[0]), target.isCpu() ? "cpp" : "cu");
        files[file] = "#include \"fusebench.cuh\"\n" + routine.modules[0].substr(prelude.size());
        Json launches = Json::array();
        for (const Launch& launch : routine.launches) {
            launches.push_back({{"entry", launch.entry},
                                {"grid", launch.grid},
                                {"threads", launch.threads},
                                {"shared_bytes", launch.sharedBytes},
                                {"arguments", launch.arguments}});
        }
        kernels.push_back({{"file", file},
                           {"config", graph.configs[kernel].toString()},
                           {"temporary_bytes", routine.temporaryBytes},
                           {"launches", launches}});
    }
    return kernels;
}

} // namespace

std::optional<std::string> whyNotPackaged(const Compilation& compilation) {
    try {
        describeSteps(compilation);
        return std::nullopt;
    } catch (const WorkError& error) {
        return error.what();
    }
}

Files packageFiles(const std::vector<PackagedGraph>& graphs, const Target& target,
                   const std::string& tunedOn) {
    Files files;
    for (const std::string file : {"__init__.py", "_graph.py", "_kernels.py", "_ops.py", "_tensors.py"}) {
        files[file] = resource("package/" + file);
    }
    Json plan{
        {"device", target.isCpu() ? "cpu" : "cuda"}, {"tuned_on", tunedOn}, {"fusebench", FUSEBENCH_VERSION}};
    for (const PackagedGraph& graph : graphs) {
        Json& described = plan["graphs"][graph.name] = describeSteps(*graph.compilation);
        described["kernels"] = describeKernels(graph, target, files);
        if (!graph.backward.empty()) {
            described["backward"] = {{"graph", graph.backward},
                                     {"user_outputs", graph.pairing.userOutputs},
                                     {"sources", graph.pairing.sources}};
        }
    }
    files[packagePlanFile] = plan.dump(1, ' ', true, Json::error_handler_t::replace) + "\n";
    return files;
}

} // namespace fusebench
