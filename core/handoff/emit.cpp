#include "core/handoff/emit.h"

#include "core/batch/runner.h"
#include "core/cluster/device_pool.h"
#include "core/compiler/codegen/names.h"
#include "core/compiler/executable.h"
#include "core/compiler/generator_version.h"
#include "core/compiler/package/package.h"
#include "core/handoff/package_folder.h"
#include "core/support/cells.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

struct Destination {
    std::string model; ///< Empty if no device is known.
    Target target;
    std::optional<DeviceLease> lease; ///< If it is at hand.
};

/// "sm_90" of "sm_90a"
std::string plainArch(const std::string& arch) {
    return arch.substr(0, arch.find_last_not_of("af") + 1);
}

/// The latest search on a GPU whose winner could be taken, if need be for one architecture.
std::optional<Measured<Outcome>> latestOnGpu(const Batch& batch, const std::optional<std::string>& arch) {
    std::optional<Measured<Outcome>> latest;
    for (const Subject& subject : batch.subjects()) {
        for (const Kernel& kernel : subject.compilation.plan.kernels) {
            for (const auto& each : listOutcomes(batch.database(), {.identity = kernel.identity})) {
                const Target target{each.result.arch};
                const bool fits = target.arch.starts_with("sm_") &&
                                  (!arch || plainArch(*arch) == target.arch) &&
                                  each.setup.generator == generatorVersion(target);
                if (fits && (!latest || each.result.measuredAt >= latest->result.measuredAt)) {
                    latest = each;
                }
            }
        }
    }
    return latest;
}

/// The GPU that was last tuned on need not be here.
Destination chooseDestination(const Batch& batch, const EmitOptions& options, const Launcher& launcher,
                              const Job& job) {
    const auto latest = options.device ? std::nullopt : latestOnGpu(batch, options.arch);
    if (options.arch) {
        return {latest ? latest->setup.deviceModel : "", {plainArch(*options.arch)}};
    }
    std::string device = options.device.value_or("auto");
    if (latest) {
        const auto here = listDevicesAt({}, launcher, job).devices;
        const auto same = std::ranges::find(here, latest->setup.deviceModel, &DeviceInfo::model);
        if (same == here.end()) {
            return {latest->setup.deviceModel, {latest->result.arch}};
        }
        device = same->name;
    }
    const DeviceLease lease = leaseDevice(device, launcher, job);
    return {lease.device.model, lease.device.target, lease};
}

/// "model__0" of "model__0_backward_3.1", where Dynamo's id is unknown.
std::string compilationOf(const GraphRecord& graph) {
    const std::string stem = graph.name.substr(0, graph.name.rfind("_" + nameOf(graph.phase)));
    return fmt::format("{} {} {}", graph.model, graph.rank.value_or(0), graph.compileId.value_or(stem));
}

class Emitter {
public:
    Emitter(const Batch& batch, Destination destination, const Job& job)
        : batch_(batch), job_(job), destination_(std::move(destination)) {
        if (const auto& lease = destination_.lease) {
            bench_.emplace(lease->device, lease->pool());
        }
    }

    EmitReport run(const Path& folder) {
        report_.failures = batch_.failures();
        for (const Subject& subject : batch_.subjects()) {
            if (!attempt(subject, report_.failures, [&] { add(subject); })) {
                report_.failures.back() += "; this graph is left out";
            }
        }
        if (graphs_.empty()) {
            throw WorkError(join(report_.failures, "; "));
        }
        int functions = count(graphs_);
        for (size_t i = 0; i < graphs_.size(); ++i) {
            functions -= subjects_[i]->record.phase == Phase::Forward && joinBackward(i) ? 1 : 0;
            report_.graphs.rows[i].push_back(cell(graphs_[i].backward));
        }
        replacePackage(folder, packageFiles(graphs_, destination_.target));
        if (untunedKernels_ > 0) {
            job_.warn(fmt::format(
                "{} of {} not tuned{}; such a kernel has its starting config", untunedKernels_,
                counted(untunedKernels_ + tunedKernels_, "kernel") + (untunedKernels_ == 1 ? " is" : " are"),
                destination_.model.empty() ? "" : " on " + destination_.model));
        }
        const std::string name = folder.filename();
        const std::string gpu = destination_.model.empty() ? destination_.target.arch : destination_.model;
        report_.done =
            fmt::format("Wrote {}, for {}.", folder.string(), destination_.target.isCpu() ? "the CPU" : gpu);
        report_.nextSteps = {
            fmt::format("Put {} on your PYTHONPATH, and import {}.", folder.parent_path().string(), name),
            fmt::format("Compile your model with torch.compile(model, backend={}.backend).", name),
            fmt::format(
                "Call {0}.{1}(...) yourself instead with the graph's inputs; help({0}.{1}) lists them.", name,
                functions == 1 ? "run" : "FUNCTION")};
        return std::move(report_);
    }

private:
    void add(const Subject& subject) {
        const Compilation& compilation = subject.compilation;
        checkPackageable(compilation);
        const Setup setup{.deviceModel = destination_.model,
                          .generator = generatorVersion(destination_.target)};
        std::vector<PackagedKernel> kernels;
        std::vector<Config> configs;
        for (const Kernel& kernel : compilation.plan.kernels) {
            const auto winner = knownWinner(batch_.database(), kernel.identity, setup);
            configs.push_back(winner ? *winner
                                     : defaultConfig(compilation, count(configs), destination_.target));
            kernels.push_back({configs.back(), winner ? destination_.model : ""});
        }
        for (const auto& [ran, execution] : listExecutions(batch_.database(), subject.planId)) {
            if (ran.deviceModel == setup.deviceModel && ran.generator == setup.generator &&
                anyWrong(execution.comparisons) &&
                execution.configs == describeConfigs(compilation.plan, configs)) {
                throw WorkError(describeWrong(execution.comparisons));
            }
        }
        const int untuned = static_cast<int>(std::ranges::count(kernels, "", &PackagedKernel::checkedOn));
        if (bench_) {
            checkUntuned(compilation, kernels);
        }
        tunedKernels_ += count(kernels) - untuned;
        untunedKernels_ += untuned;
        const std::string name = names_.fresh(subject.title());
        report_.graphs.rows.push_back(row(subject.record.model, subject.record.name, name, kernels.size(),
                                          count(kernels) - untuned, compilation.plan.libraryCalls()));
        graphs_.push_back({name, &compilation, std::move(kernels)});
        subjects_.push_back(&subject);
    }

    /// Throws WorkError unless each matches the reference.
    void checkUntuned(const Compilation& compilation, std::vector<PackagedKernel>& kernels) {
        Bench& bench = bench_.value();
        std::map<int, Tunable> open;
        for (int i = 0; i < count(kernels); ++i) {
            if (kernels[i].checkedOn.empty() && !checked_.contains(compilation.plan.kernels[i].identity)) {
                const Tunable& kernel = open[i] = tunableKernel(compilation, i, destination_.target);
                bench.pool().prefetch(destination_.target, kernel.workload.reference.value(), 0);
                bench.pool().prefetch(destination_.target, kernel.candidate(kernels[i].config), 0);
            }
        }
        for (const auto& [i, kernel] : open) {
            job_.progress(fmt::format("Checking {} on {}", kernel.name, bench.device().name));
            const BuiltRoutine built =
                bench.pool().build(destination_.target, kernel.candidate(kernels[i].config), job_);
            if (!built.routine) {
                throw WorkError(kernel.name + " does not compile: " + built.error);
            }
            const MeasureReply reply = bench.measure(kernel.workload, {*built.routine}, {}, job_);
            const std::string fault = reply.status == TrialStatus::Ok
                                          ? describeWrong(reply.reports.at(0).comparisons)
                                          : reply.message;
            if (reply.status != TrialStatus::Ok || !fault.empty()) {
                throw WorkError(kernel.name + " fails its check: " + fault);
            }
            checked_.insert(kernel.identity);
        }
        for (PackagedKernel& kernel : kernels) {
            kernel.checkedOn = destination_.model;
        }
    }

    bool joinBackward(size_t forward) {
        // Two versions of a script give the same ids, and often the same types.
        const GraphRecord& own = subjects_[forward]->record;
        for (const Phase phase : {Phase::Forward, Phase::Backward}) {
            if (std::ranges::count_if(batch_.subjects(), [&](const Subject& each) {
                    return each.record.phase == phase && compilationOf(each.record) == compilationOf(own);
                }) > 1) {
                job_.warn(own.title() + " was compiled several times, so its function has no gradient; "
                                        "choose one pair with --graph");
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
        job_.warn(subjects_[forward]->title() + " has no backward graph that fits it, so its function has no "
                                                "gradient, and also returns what it saves");
        return false;
    }

    const Batch& batch_;
    const Job& job_;
    Destination destination_;
    std::optional<Bench> bench_;
    std::set<std::string> checked_; ///< Identities.
    Names names_;
    std::vector<PackagedGraph> graphs_;
    std::vector<const Subject*> subjects_; ///< For each of those.
    int tunedKernels_ = 0;
    int untunedKernels_ = 0;
    EmitReport report_{tableWith("model_name graph function kernels tuned_kernels library_calls backward")};
};

} // namespace

EmitReport emitBatch(const Batch& batch, const EmitOptions& options, const Launcher& launcher,
                     const Path& folder, const Job& job) {
    return Emitter(batch, chooseDestination(batch, options, {.workerProgram = launcher.workerProgram}, job),
                   job)
        .run(folder);
}

} // namespace fusebench
