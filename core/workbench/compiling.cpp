#include "core/workbench/compiling.h"

#include "core/compiler/executable.h"
#include "core/support/text.h"
#include "core/tuning/build_pool.h"
#include "core/workbench/batch.h"
#include "core/workbench/triton_kernels.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

struct Pending {
    const Subject* subject;
    const Kernel* kernel;
    Config config;
    Routine routine;
};

std::vector<Pending> generateAll(const Batch& batch, const Target& target) {
    std::vector<Pending> pending;
    for (const Subject& subject : batch.subjects()) {
        for (const int kernel : batch.wantedKernels(subject)) {
            const Config config = defaultConfig(subject.compilation, kernel, target);
            pending.push_back({&subject, &subject.compilation.plan.kernels[kernel], config,
                               kernelRoutine(subject.compilation, kernel, target, config)});
        }
    }
    return pending;
}

std::map<std::string, Build> buildAll(const std::vector<Pending>& pending, const Target& target,
                                      Report& report, const Job& job) {
    BuildPool pool;
    for (const Pending& each : pending) {
        pool.prefetch(target, each.routine, 1);
    }
    std::map<std::string, Build> builds;
    for (int done = 0; const Pending& each : pending) {
        job.progress(fmt::format("Building {} for {} ({} of {})", each.kernel->name, target.arch, ++done,
                                 pending.size()));
        const BuiltRoutine built = pool.build(target, each.routine, job);
        if (built.routine) {
            builds[each.kernel->identity] = {target.arch, built.compiler, generatorVersion(), each.config,
                                             built.resources};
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
        writeFile(folder / (each.kernel->name + (target.isCpu() ? ".cpp" : ".cu")),
                  each.routine.modules.at(0));
    }
}

Report buildTriton(const Request& request, const CompileOptions& options, const Job& job) {
    const std::string arch = options.arch.value_or("");
    const std::string_view number = std::string_view(arch).substr(0, arch.find_last_not_of("af") + 1);
    if (!number.starts_with("sm_") || parseInteger(number.substr(3)).value_or(0) < 10 || !options.build || options.sourceFolder) {
        throw InputError("Inductor's plan is imported, so `compile --origin inductor` only builds its kernels: give an "
                         "--arch such as sm_90, and neither --plan-only nor --sources");
    }
    Python python(options.python);
    const TritonKernels kernels(request, job);
    auto failures = kernels.build({arch}, python, job);
    return {kernels.reports(), std::move(failures)};
}

} // namespace

Report compilePlans(const Request& request, const CompileOptions& options, const Job& job) {
    if (request.origin == Origin::Inductor) {
        return buildTriton(request, options, job);
    }
    Batch batch(request, job);
    batch.compile(Batch::Inputs::AsGiven);
    Report report;
    const Target target{options.arch.value_or("cpu")};
    const bool builds = options.arch && options.build;
    const auto pending = builds || options.sourceFolder ? generateAll(batch, target) : std::vector<Pending>();
    const auto built = builds ? buildAll(pending, target, report, job) : std::map<std::string, Build>();
    if (options.sourceFolder) {
        writeSources(pending, target, *options.sourceFolder);
    }
    batch.store();
    batch.database().transaction([&] {
        for (const auto& [identity, build] : built) {
            if (build.resources.registers) {
                saveBuild(batch.database(), identity, build);
            }
        }
    });
    for (const Subject& subject : batch.subjects()) {
        if (const std::string calls = describeLibraryCalls(subject.compilation.plan); !calls.empty()) {
            job.warn(fmt::format("{}: these ops cannot be compiled yet, and stay as library calls: {}",
                                 subject.title(), calls));
        }
    }
    if (batch.leftOut() > 0) {
        report.failures.push_back(counted(batch.leftOut(), "graph") + " could not be compiled");
    }
    report.plans = batch.reports();
    return report;
}

std::string describeLibraryCalls(const Plan& plan) {
    std::map<std::string, int> calls;
    for (const Step& step : plan.steps) {
        if (!step.kernel) {
            ++calls[step.name];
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
