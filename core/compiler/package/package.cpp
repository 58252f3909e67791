#include "core/compiler/package/package.h"

#include "core/compiler/executable.h"
#include "core/compiler/package/calls_json.h"
#include "core/compiler/package/terms_json.h"
#include "core/plan/build_flags.h"
#include "core/support/hash.h"
#include "core/support/resources.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Files = std::map<std::string, std::string>;

constexpr std::array headers{"scalar.cuh", "memory.cuh",        "block.cuh",
                             "matmul.cuh", "hopper_matmul.cuh", "bounded.cuh"};

class Packager {
public:
    explicit Packager(const Target& target) : target_(target) {}

    Files run(const std::vector<PackagedGraph>& graphs) {
        constexpr std::string_view runtime = "python/fusebench/runtime/";
        for (const auto& [name, bytes] : resources()) {
            if (name.starts_with(runtime)) {
                files_[std::string(name.substr(runtime.size()))] = bytes;
            }
        }
        files_["__init__.py"] = files_.extract("_package.py").mapped();
        Json plan{{"device", target_.isCpu() ? "cpu" : "cuda"},
                  {"flags", buildFlags(target_)},
                  {"fusebench", FUSEBENCH_VERSION}};
        for (const PackagedGraph& graph : graphs) {
            plan["graphs"][graph.name] = describeGraph(graph);
        }
        files_[packagePlanFile] = plan.dump(1, ' ', true, Json::error_handler_t::replace) + "\n";
        return std::move(files_);
    }

private:
    Json describeGraph(const PackagedGraph& graph) {
        Json described = describeCalls(*graph.compilation);
        described["content"] = describeContent(graph.compilation->untouched->graph);
        described["saturates_float8"] = graph.compilation->program->graph.torch.saturatesFloat8;
        described["kernels"] = Json::array();
        for (int kernel = 0; kernel < count(graph.kernels); ++kernel) {
            described["kernels"].push_back(describeKernel(graph, kernel));
        }
        if (!graph.backward.empty()) {
            described["backward"] = {{"graph", graph.backward},
                                     {"user_outputs", graph.pairing.userOutputs},
                                     {"sources", graph.pairing.sources}};
        }
        return described;
    }

    Json describeKernel(const PackagedGraph& graph, int kernel) {
        const auto& [config, checkedOn] = graph.kernels[kernel];
        const std::string stem = graph.name + "_" + graph.compilation->plan.kernels[kernel].name;
        const Tunable tunable = tunableKernel(*graph.compilation, kernel, target_);
        Json arguments = Json::array();
        for (const Argument& argument : tunable.workload.arguments) {
            arguments.push_back(describeData(argument));
        }
        Json described = describeRoutine(kernelRoutine(*graph.compilation, kernel, target_, config), stem);
        described["config"] = config.toString();
        described["checked_on"] = checkedOn;
        if (tunable.workload.check != Workload::Check::Bounded) { // The library's own code.
            return described;
        }
        described["check"] = {
            {"arguments", arguments},
            {"candidate", describeRoutine(tunable.candidate(config), stem)},
            {"reference", describeRoutine(tunable.workload.reference.value(), "reference")}};
        return described;
    }

    Json describeRoutine(const Routine& routine, const std::string& stem) {
        return describeLaunches(routine, [&](int module) { return addSource(routine.text(module), stem); });
    }

    /// With an #include in place of each header. Returns its path.
    std::string addSource(std::string source, const std::string& stem) {
        // With its hash, so that a running program cannot launch one version with another's grid.
        const std::string file = fmt::format("{}/{}_{:.8}.{}", packageKernelFolder, stem, sha256(source),
                                             target_.isCpu() ? "cpp" : "cu");
        for (const std::string header : headers) {
            const std::string_view text = resource("kernels/" + header);
            if (const size_t at = source.find(text); at != std::string::npos) {
                source.replace(at, text.size(), fmt::format("#include \"{}\"\n", header));
                files_[fmt::format("{}/{}", packageKernelFolder, header)] = text;
            }
        }
        files_[file] = std::move(source);
        return file;
    }

    const Target& target_;
    Files files_;
};

} // namespace

void checkPackageable(const Compilation& compilation) {
    describeCalls(compilation);
}

Files packageFiles(const std::vector<PackagedGraph>& graphs, const Target& target) {
    return Packager(target).run(graphs);
}

} // namespace fusebench
