#include "core/workbench/emitting.h"

#include "core/compiler/codegen/names.h"
#include "core/compiler/executable.h"
#include "core/compiler/package/package.h"
#include "core/support/cells.h"
#include "core/support/text.h"
#include "core/workbench/crew.h"
#include "core/workbench/running.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

namespace fs = std::filesystem;

struct Destination {
    std::string model; ///< Empty if no device is known.
    Target target;
};

/// The GPU that was last tuned on need not be here.
Destination chooseDestination(const Batch& batch, const EmitOptions& options,
                              const std::optional<std::string>& program, const Job& job) {
    std::optional<Measured<Outcome>> latest;
    for (const Subject& subject : batch.subjects()) {
        for (const Kernel& kernel : subject.compilation.plan.kernels) {
            for (const auto& each : listOutcomes(batch.database(), {.identity = kernel.identity})) {
                if (!namesCpu(each.result.device) &&
                    (!latest || each.result.measuredAt >= latest->result.measuredAt)) {
                    latest = each;
                }
            }
        }
    }
    if (!options.device && options.arch) {
        return {latest ? latest->setup.deviceModel : "", {*options.arch}};
    }
    const DeviceInfo here = openDesk(options.device.value_or("auto"), {.workerProgram = program}, job).device;
    if (!options.device && latest && latest->setup.deviceModel != here.model) {
        return {latest->setup.deviceModel, {"sm_80"}}; // Whose starting configs run on any GPU.
    }
    return {here.model, here.target};
}

/// "model__0" of "model__0_backward_3.1", where Dynamo's id is unknown.
std::string compilationOf(const GraphRecord& graph) {
    const std::string stem = graph.name.substr(0, graph.name.rfind("_" + nameOf(graph.phase)));
    return fmt::format("{} {} {}", graph.model, graph.rank.value_or(0), graph.compileId.value_or(stem));
}

class Emitter {
public:
    Emitter(const Batch& batch, Destination destination, const Job& job)
        : batch_(batch), job_(job), destination_(std::move(destination)) {}

    EmitReport run(const Path& folder) {
        for (const Subject& subject : batch_.subjects()) {
            add(subject);
        }
        if (graphs_.empty()) {
            throw WorkError(join(report_.failures, "; "));
        }
        if (batch_.leftOut() > 0) {
            report_.failures.push_back(counted(batch_.leftOut(), "graph") + " could not be compiled");
        }
        int functions = count(graphs_);
        for (size_t i = 0; i < graphs_.size(); ++i) {
            functions -= subjects_[i]->record.phase == Phase::Forward && joinBackward(i) ? 1 : 0;
            report_.graphs.rows[i].push_back(cell(graphs_[i].backward));
        }
        const bool anyTuned = tunedKernels_ > 0;
        write(folder, packageFiles(graphs_, destination_.target, anyTuned ? destination_.model : ""));
        if (untunedKernels_ > 0) {
            job_.warn(fmt::format(
                "{} of {} not tuned{}, and so not checked; such a kernel has its starting config",
                untunedKernels_,
                counted(untunedKernels_ + tunedKernels_, "kernel") + (untunedKernels_ == 1 ? " is" : " are"),
                destination_.model.empty() ? "" : " on " + destination_.model));
        }
        const std::string name = folder.filename();
        report_.done =
            fmt::format("Wrote {}, for {}.", folder.string(),
                        destination_.target.isCpu() ? "the CPU" : (anyTuned ? destination_.model : "CUDA"));
        report_.nextSteps = {
            fmt::format("Put {} on your PYTHONPATH, and import {}.", folder.parent_path().string(), name),
            fmt::format("Call {0}.{1}(...) with the graph's inputs; help({0}.{1}) lists them.", name,
                        functions == 1 ? "run" : "FUNCTION")};
        return std::move(report_);
    }

private:
    void add(const Subject& subject) {
        const Compilation& compilation = subject.compilation;
        auto obstacle = whyNotPackaged(compilation);
        PackagedGraph graph{names_.fresh(subject.title()), &compilation};
        const Setup setup{.deviceModel = destination_.model, .generator = generatorVersion()};
        int tuned = 0;
        for (const Kernel& kernel : compilation.plan.kernels) {
            const auto winner = knownWinner(batch_.database(), kernel.identity, setup);
            tuned += winner ? 1 : 0;
            graph.configs.push_back(
                winner ? *winner : defaultConfig(compilation, count(graph.configs), destination_.target));
        }
        for (const auto& [ran, execution] : listExecutions(batch_.database(), subject.planId)) {
            if (ran.deviceModel == setup.deviceModel && ran.generator == setup.generator &&
                anyWrong(execution.comparisons) &&
                execution.configs == describeConfigs(compilation.plan, graph.configs)) {
                obstacle = describeWrong(execution.comparisons);
            }
        }
        if (obstacle) {
            report_.failures.push_back(fmt::format("{} is left out: {}", subject.title(), *obstacle));
            return;
        }
        tunedKernels_ += tuned;
        untunedKernels_ += count(graph.configs) - tuned;
        report_.graphs.rows.push_back(row(subject.record.model, subject.record.name, graph.name,
                                          graph.configs.size(), tuned, compilation.plan.libraryCalls()));
        graphs_.push_back(std::move(graph));
        subjects_.push_back(&subject);
    }

    bool joinBackward(size_t forward) {
        // Two versions of a script give the same ids, and often the same types.
        const GraphRecord& own = subjects_[forward]->record;
        for (const Phase phase : {Phase::Forward, Phase::Backward}) {
            if (std::ranges::count_if(batch_.subjects(), [&](const Subject& each) {
                    return each.record.phase == phase && compilationOf(each.record) == compilationOf(own);
                }) > 1) {
                job_.warn(
                    own.title() +
                    " was compiled several times, so its op has no gradient; choose one pair with --graph");
                return false;
            }
        }
        for (size_t i = 0; i < graphs_.size(); ++i) {
            const GraphRecord& record = subjects_[i]->record;
            if (record.phase != Phase::Backward ||
                compilationOf(record) != compilationOf(subjects_[forward]->record)) {
                continue;
            }
            if (const auto pairing =
                    pairGraphs(*graphs_[forward].compilation->program, *graphs_[i].compilation->program)) {
                graphs_[forward].backward = graphs_[i].name;
                graphs_[forward].pairing = *pairing;
                return true;
            }
        }
        job_.warn(
            subjects_[forward]->title() +
            " has no backward graph that fits it, so its op has no gradient, and also returns what it saves");
        return false;
    }

    static void write(const Path& folder, const std::map<std::string, std::string>& files) {
        std::error_code ignored;
        fs::remove_all(folder / packageKernelFolder, ignored);
        makeFolders(folder / packageKernelFolder);
        for (const auto& [file, text] : files) {
            writeFile(folder / file, text);
        }
    }

    const Batch& batch_;
    const Job& job_;
    Destination destination_;
    Names names_;
    std::vector<PackagedGraph> graphs_;
    std::vector<const Subject*> subjects_; ///< For each of those.
    int tunedKernels_ = 0;
    int untunedKernels_ = 0;
    EmitReport report_{tableWith("model_name graph function kernels tuned_kernels library_calls backward")};
};

void checkFolder(const Path& folder, const Job& job) {
    std::error_code ignored;
    const bool isOurs =
        fs::exists(folder / packagePlanFile, ignored) && fs::exists(folder / "_graph.py", ignored);
    for (const char* name : {"__init__.py", packagePlanFile, packageKernelFolder}) {
        if (!isOurs && fs::exists(folder / name, ignored)) {
            throw InputError(folder.string(), 0,
                             fmt::format("its {} is not of an emitted package; choose another folder", name));
        }
    }
    const std::string name = folder.filename();
    if (std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
        name.find_first_of("-. ") != std::string::npos) {
        job.warn(fmt::format("`import` cannot name '{}'; rename the folder, or use importlib", name));
    }
}

} // namespace

EmitReport emitPackage(const Request& request, const EmitOptions& options, const Job& job) {
    if (!options.folder || options.folder->empty()) {
        throw InputError("emit takes -o DIR, the folder of the package");
    }
    if (options.arch && (options.device || !options.arch->starts_with("sm_"))) {
        throw InputError("--arch takes an architecture such as sm_90, and cannot go with --device");
    }
    const Path folder = (fs::absolute(*options.folder) / "").lexically_normal().parent_path();
    checkFolder(folder, job);
    Batch batch(request, job);
    batch.compile(Batch::Inputs::OrEarlier);
    batch.store();
    return Emitter(batch, chooseDestination(batch, options, request.launcher.workerProgram, job), job)
        .run(folder);
}

} // namespace fusebench
