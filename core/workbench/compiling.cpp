#include "core/workbench/compiling.h"

#include "core/batch/batch.h"
#include "core/batch/call_timer.h"
#include "core/batch/triton_kernels.h"
#include "core/cluster/device_pool.h"
#include "core/compiler/executable.h"
#include "core/compiler/generator_version.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/tuning/build_pool.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

struct Pending {
    const Subject* subject;
    const Kernel* kernel;
    Config config;
    Routine routine;
    bool isExperiment = false;
};

void generate(const Batch& batch, const Subject& subject, const Target& target, bool onlyChanged,
              const std::optional<Config>& wish, std::vector<Pending>& pending) {
    for (const int kernel : batch.wantedKernels(subject)) {
        const std::string& identity = subject.compilation.plan.kernels[kernel].identity;
        if (onlyChanged && (!subject.before || std::ranges::count(subject.before->plan.kernels, identity,
                                                                  &Kernel::identity) > 0)) {
            continue;
        }
        const Config start = defaultConfig(subject.compilation, kernel, target);
        const Config config =
            wish ? tunableKernel(subject.compilation, kernel, target).space.edited(start, *wish) : start;
        pending.push_back({&subject, &subject.compilation.plan.kernels[kernel], config,
                           kernelRoutine(subject.compilation, kernel, target, config), config != start});
    }
}

/// The report of an experiment shows that, though no other report does.
void showExperiments(const Database& database, std::vector<PlanReport>& plans, const Request& request) {
    for (PlanReport& report : plans) {
        for (size_t i = 0; i < report.kernels.size(); ++i) {
            if (matchesAny(request.kernels, report.plan.kernels[i].name)) {
                report.kernels[i] = {.build = latestBuild(database, report.plan.kernels[i].key(), true)};
            }
        }
    }
}

std::map<std::string, Build> buildAll(const std::vector<Pending>& pending, const Target& target,
                                      BuildPool& pool, Report& report, const Job& job) {
    for (const Pending& each : pending) {
        pool.prefetch(target, each.routine, 1);
    }
    std::map<std::string, Build> builds;
    for (int done = 0; const Pending& each : pending) {
        job.progress(fmt::format("Building {} for {} ({} of {})", each.kernel->name, target.arch, ++done,
                                 pending.size()));
        const BuiltRoutine built = pool.build(target, each.routine, job);
        if (built.routine) {
            builds[each.kernel->identity] = {target.arch,      built.compiler,  generatorVersion(target),
                                             each.config,      built.resources, built.ptx,
                                             each.isExperiment};
        } else {
            report.failures.push_back(fmt::format("{} of {} does not compile: {}", each.kernel->name,
                                                  each.subject->title(), built.error));
        }
    }
    return builds;
}

void writeSources(const std::vector<Pending>& pending, const Target& target, const Path& root) {
    for (const Pending& each : pending) {
        const Path folder =
            root / safeFileName(each.subject->record.model) / safeFileName(each.subject->record.name);
        makeFolders(folder);
        writeFile(folder / (each.kernel->name + (target.isCpu() ? ".cpp" : ".cu")), each.routine.text());
    }
}

/// With a device the changed calls are timed, and with only an architecture they are built.
WhatIf weigh(const Subject& subject, std::optional<CallTimer>& timer, const CompileOptions& options,
             BuildPool& pool, const Job& job) {
    WhatIf whatIf = comparePlans(subject.record, subject.before.value(), subject.compilation);
    if (timer) {
        timer->measure(whatIf);
    }
    for (WhatIf::Side& side : whatIf.sides) {
        for (ChangedCalls& each : side.changed) {
            if (options.arch && options.build && each.work.kernel && !each.time.resources.registers) {
                const Tunable kernel = tunableWork(each.work, {*options.arch});
                each.time.resources =
                    pool.build({*options.arch}, kernel.candidate(kernel.start), job).resources;
            }
        }
    }
    return whatIf;
}

CompileReport buildTriton(const Request& request, const CompileOptions& options, const Job& job) {
    const std::string arch = options.arch.value_or("");
    const std::string_view number = std::string_view(arch).substr(0, arch.find_last_not_of("af") + 1);
    if (!number.starts_with("sm_") || parseInteger(number.substr(3)).value_or(0) < 10 || !options.build ||
        options.sourceFolder) {
        throw InputError(
            "Inductor's plan is imported, so `compile --origin inductor` only builds its kernels: give an "
            "--arch such as sm_90, and neither --plan-only nor --sources");
    }
    // Only its host matters.
    HostConnector route(Address::parse(options.device.value_or("")).host, request.launcher, 1,
                        {.gpus = false, .python = true, .pythonProgram = options.python});
    const TritonKernels kernels(request, job);
    const auto connection = route.connect([&] { return job.stopped(); });
    auto failures = kernels.build({arch}, options.config, connection->pool.value(), job);
    auto plans = kernels.reports();
    if (options.config) {
        showExperiments(kernels.database(), plans, request);
    }
    return {{std::move(plans), std::move(failures)}};
}

} // namespace

CompileReport compilePlans(const Request& request, const CompileOptions& options, const Job& job) {
    if (options.config && (request.kernels.empty() || !(options.arch || options.sourceFolder))) {
        throw InputError("--config is for building one kernel: give --kernel, and --arch or --sources");
    }
    if (request.origin == Origin::Inductor) {
        return buildTriton(request, options, job);
    }
    const auto lease = leaseDeviceIfAsked(options.device, request.launcher, job);
    BuildPool ownPool;
    BuildPool& pool = lease ? lease->pool() : ownPool;
    std::optional<Bench> bench;
    if (lease) {
        bench.emplace(lease->device, pool);
    }
    Batch batch(request, job);
    batch.compile(options.keepsPlans ? Batch::Inputs::OrEarlier : Batch::Inputs::AsGiven);
    std::optional<CallTimer> timer;
    if (bench) {
        batch.store();
        batch.settle(timer.emplace(batch.database(), *bench, options.cache, job));
    }
    CompileReport report;
    for (const Subject& subject : batch.subjects()) {
        if (subject.before) {
            report.whatIfs.push_back(weigh(subject, timer, options, pool, job));
        }
    }
    const Target target{options.arch.value_or("cpu")};
    const bool builds = options.arch && options.build;
    std::vector<Pending> pending;
    for (const Subject& subject : batch.subjects()) {
        if (builds || options.sourceFolder) {
            attempt(subject, report.failures, [&] {
                generate(batch, subject, target, request.inputs.hasOverrides(), options.config, pending);
            });
        }
    }
    const auto built = builds ? buildAll(pending, target, pool, report, job) : std::map<std::string, Build>();
    if (options.sourceFolder) {
        writeSources(pending, target, *options.sourceFolder);
    }
    if (!bench) {
        batch.store();
    }
    batch.database().transaction([&] {
        // A graph that has just been imported gets its id only when it is stored.
        for (auto whatIf = report.whatIfs.begin(); const Subject& subject : batch.subjects()) {
            if (subject.before) {
                saveWhatIf(batch.database(), subject.record.id, whatIfTable({&*whatIf, 1}),
                           changedCallsTable({&*whatIf, 1}));
                ++whatIf;
            }
        }
        for (const auto& [identity, build] : built) {
            if (build.resources.registers) {
                saveBuild(batch.database(), identity, build);
            }
        }
    });
    for (const Subject& subject : batch.subjects()) {
        if (const std::string calls = describeLibraryCalls(subject.compilation.plan); !calls.empty()) {
            job.warn(
                fmt::format("{}: these ops are opaque library calls, so the plan cannot be run whole: {}",
                            subject.title(), calls));
        }
    }
    append(report.failures, batch.failures());
    report.plans = batch.reports();
    if (options.config && builds) {
        showExperiments(batch.database(), report.plans, request);
    }
    return report;
}

std::string describeLibraryCalls(const Plan& plan) {
    std::map<std::string, int> calls;
    for (const Call& call : plan.calls) {
        if (!call.kernel && !call.note.empty()) {
            ++calls[call.name];
        }
    }
    std::vector<std::string> parts;
    parts.reserve(calls.size());
    for (const auto& [op, times] : calls) {
        parts.push_back(times > 1 ? fmt::format("{} ({})", op, times) : op);
    }
    return join(parts, ", ");
}

} // namespace fusebench
