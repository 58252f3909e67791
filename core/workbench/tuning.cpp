#include "core/workbench/tuning.h"

#include "core/batch/call_timer.h"
#include "core/batch/runner.h"
#include "core/batch/triton_kernels.h"
#include "core/batch/tuner.h"
#include "core/compiler/executable.h"
#include "core/compiler/generator_version.h"
#include "core/plan/memory.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/workbench/compiling.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::vector<Task> nativeTasks(const Batch& batch, const TuneOptions& options) {
    const auto optimizeMemory = options.optimizeMemory;
    std::vector<Task> tasks;
    std::map<std::string, size_t> positions;
    for (const Subject& subject : batch.subjects()) {
        const Plan& plan = subject.compilation.plan;
        for (const int kernel : batch.wantedKernels(subject)) {
            const Kernel& about = plan.kernels[kernel];
            const auto tunable = [&subject, &plan, kernel, optimizeMemory](Bench& bench, bool, const Job&) {
                Tunable made = tunableKernel(subject.compilation, kernel, bench.device().target);
                const auto call = std::ranges::find(plan.calls, kernel, &Call::kernel) - plan.calls.begin();
                budgetMemory(made.workload, plan, static_cast<int>(call),
                             optimizesMemory(optimizeMemory, subject.record.phase));
                return made;
            };
            const auto [entry, isNew] = positions.emplace(about.key(), tasks.size());
            if (isNew) {
                tasks.push_back(
                    {about.name, about.key(), subject.title(), subject.record.run.id, 0, "", tunable});
            }
            tasks[entry->second].cost += static_cast<double>(about.bytesMoved.value_or(0)) *
                                         plan.callsOf(kernel) * options.repeatsOf(subject.record.name);
        }
    }
    return tasks;
}

/// For checkPlans(), while cores are idle.
void buildPlanReferences(const Batch& batch, Bench& bench) {
    const Target& target = bench.device().target;
    for (const Subject& subject : batch.subjects()) {
        if (!whyNotRunnable(subject.compilation.plan)) {
            const Executable plan(subject.compilation, target, defaultConfigs(subject.compilation, target));
            bench.pool().prefetch(target, plan.seededWorkload(0).reference.value_or(Routine()), -1);
        }
    }
}

/// Runs each plan whose kernels were all tuned, whole.
void checkPlans(const Batch& batch, Tuner& tuner, const TuneOptions& options, const Job& job,
                TuneReport& report) {
    for (size_t i = 0; i < report.plans.size(); ++i) {
        const Subject& subject = batch.subjects()[i];
        const Plan& plan = subject.compilation.plan;
        auto& executions = report.plans[i].executions;
        executions.clear();
        for (auto& entry : tuner.groups()) {
            Tuner::DeviceGroup& group = entry.second;
            const auto wasTuned = [&](const Kernel& kernel) { return group.finished.contains(kernel.key()); };
            if (tuner.shouldStop() || group.activeSlots.empty() || plan.calls.empty() ||
                whyNotRunnable(plan) || !std::ranges::all_of(plan.kernels, wasTuned)) {
                continue;
            }
            try {
                Bench& bench = group.activeSlots.front()->bench;
                Setup setup = bench.setup(generatorVersion(bench.device().target), options.search.cache, job);
                setup.isBitwise = options.search.bitwise;
                executions.push_back(
                    checkWholePlan(batch.database(), subject, bench, setup, options.fresh, job));
                if (const auto complaint = complaintAbout(subject, executions.back().result)) {
                    report.failures.push_back(*complaint);
                }
            } catch (const Stopped&) {
                continue;
            } catch (const std::exception& error) {
                job.warn(fmt::format("the kernels of {} are checked, but not the plan as a whole: {}",
                                     subject.title(), error.what()));
            }
        }
    }
}

/// A template's time on cpu says nothing about a GPU, and takes long to get. So there, only benchmark fusion,
/// which the user has asked for, is a reason to measure. A narrowed or bounded search leaves the plan as it
/// is.
void settleChoices(Batch& batch, const DeviceLease& lease, const TuneOptions& options, const Job& job) {
    const auto isOpen = [&](const Subject& subject) {
        return !subject.compilation.questions.empty() &&
               (!lease.device.target.isCpu() ||
                Settings::parse(subject.compilation.plan.inputs.settings).benchmarkFusion);
    };
    if (std::ranges::any_of(batch.subjects(), isOpen) && !options.budgetSeconds && !options.top &&
        !batch.isNarrowedToKernels()) {
        Bench bench(lease.device, lease.pool(), options.timeoutSeconds);
        CallTimer timer(batch.database(), bench, options.search.cache, job);
        batch.settle(timer);
    }
}

/// Time in a queue, or on logging in, is not spent from the budget.
void excuse(std::chrono::steady_clock::duration time, TuneOptions& options) {
    if (options.search.deadline) {
        *options.search.deadline += time;
    }
}

DeviceLease waitForADevice(const DevicePool& devicePool, TuneOptions& options, const Job& job,
                           const TuneListener& listener) {
    listener.onWorkers(devicePool.statuses());
    const auto start = std::chrono::steady_clock::now();
    DeviceLease lease = devicePool.openAny(job);
    excuse(std::chrono::steady_clock::now() - start, options);
    return lease;
}

TuneReport tuneNative(const DevicePool& devicePool, const Request& request, TuneOptions options,
                      const Job& job, const TuneListener& listener) {
    Batch batch(request, job);
    batch.compile(Batch::Inputs::OrEarlier);
    batch.store(Database::Access::Write);
    for (const Subject& subject : batch.subjects()) {
        if (const std::string calls = describeLibraryCalls(subject.compilation.plan); !calls.empty()) {
            job.warn(fmt::format("{}: these ops are opaque library calls, so they are not tuned or timed: {}",
                                 subject.title(), calls));
        }
    }
    const DeviceLease lease = waitForADevice(devicePool, options, job, listener);
    try {
        settleChoices(batch, lease, options, job);
    } catch (const DeviceLost& loss) {
        job.warn(fmt::format("{} was lost: {}", lease.device.name, loss.what()));
        settleChoices(batch, waitForADevice(devicePool, options, job, listener), options, job);
    }
    const auto setup = [&](Bench& bench) {
        if (options.checksPlans && !bench.device().target.isCpu() && !options.top &&
            !batch.isNarrowedToKernels()) {
            buildPlanReferences(batch, bench);
        }
        return bench.setup(generatorVersion(bench.device().target), options.search.cache, job);
    };
    // One search at a time leaves most cores idle. Several devices fill them, and share the work more evenly
    // so.
    const TuningStyle style{setup, devicePool.statuses().size() == 1};
    Tuner tuner(batch.database(), devicePool, nativeTasks(batch, options), style, options, job, listener);
    TuneReport report = tuner.run();
    report.plans = batch.reports();
    if (options.checksPlans) {
        checkPlans(batch, tuner, options, job, report);
    }
    append(report.failures, batch.failures());
    return report;
}

void checkTakesTriton(const DeviceInfo& device) {
    // Tests give a stand-in for Triton that builds for the host.
    if (device.target.isCpu() && std::getenv("FUSEBENCH_TRITON_ON_CPU") == nullptr) {
        throw InputError("Inductor's Triton kernels are tuned on a GPU, and not on cpu. With no GPU, "
                         "`compile --origin inductor --arch sm_90` gives their registers and spills");
    }
}

TuneReport tuneTriton(const DevicePool& devicePool, const Request& request, TuneOptions options,
                      const Job& job, const TuneListener& listener) {
    if (request.launcher.command.empty()) {
        checkTakesTriton(devicePool.openAny(job).device);
    }
    const TritonKernels kernels(request, job);
    waitForADevice(devicePool, options, job, listener);
    Workload warmUp; // It has the worker build the kernels that make and compare each type.
    for (const DType dtype : kernels.dtypes()) {
        warmUp.arguments.push_back(
            {"", dtype, elementBytes(dtype), Argument::Use::Read, {Recipe::Kind::Uniform, 0, 1}});
    }
    const auto setup = [&](Bench& bench) {
        checkTakesTriton(bench.device());
        bench.measure(warmUp, {}, {}, job);
        const TritonVersions versions = bench.pool().python()->versions([&] { return job.stopped(); });
        Setup made = bench.setup(tritonGenerator(versions), options.search.cache, job);
        made.toolchain = tritonToolchain(versions, bench.device());
        return made;
    };
    TuneReport report =
        Tuner(kernels.database(), devicePool, kernels.tasks(options), {setup, true}, options, job, listener)
            .run();
    report.plans = kernels.reports();
    return report;
}

} // namespace

std::string describeTrialOf(const KernelReport& kernel, const Config& wish) {
    Config config = kernel.outcome ? kernel.outcome->result.start : Config();
    for (const auto& [field, value] : wish.entries()) {
        config = config.with(field, value);
    }
    const auto found = std::find_if(kernel.trials.rbegin(), kernel.trials.rend(), [&](const auto& each) {
        return each.result.config == config && kernel.outcome && each.setup == kernel.outcome->setup;
    });
    if (found == kernel.trials.rend()) {
        return config.toString() + " was not measured.";
    }
    const Trial& trial = found->result;
    const auto timing = kernel.outcome.value().result.timingOf(config)
                            ? kernel.outcome.value().result.timingOf(config)
                            : trial.timing;
    return singleLine(timing
                          ? fmt::format("{} takes {} ({} to {}) on {}; the best takes {}.", config.toString(),
                                        formatTime(timing->medianUs), formatTime(timing->lowUs),
                                        formatTime(timing->highUs), found->setup.describe(),
                                        formatTime(kernel.best().value_or(*timing).medianUs))
                          : fmt::format("{}: {}: {}.", config.toString(),
                                        replaceAll(nameOf(trial.status), "_", " "), trial.message));
}

TuneReport tuneKernels(const Request& request, const TuneOptions& options, const Job& job,
                       const TuneListener& listener) {
    const DevicePool devicePool(
        options.devices, request.launcher,
        {.python = request.origin == Origin::Inductor, .pythonProgram = options.python}, job);
    return tuneKernelsOn(devicePool, request, options, job, listener);
}

TuneReport tuneKernelsOn(const DevicePool& devicePool, const Request& request, const TuneOptions& options,
                         const Job& job, const TuneListener& listener) {
    TuneOptions timed = options;
    if (options.budgetSeconds) {
        timed.search.deadline =
            std::chrono::steady_clock::now() +
            std::chrono::milliseconds(static_cast<int64_t>(*options.budgetSeconds * 1000));
    }
    return (request.origin == Origin::Inductor ? tuneTriton : tuneNative)(devicePool, request, timed, job,
                                                                          listener);
}

} // namespace fusebench
