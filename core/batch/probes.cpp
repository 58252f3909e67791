#include "core/batch/probes.h"

#include "core/analysis/diagnosis.h"
#include "core/analysis/stalls.h"
#include "core/batch/triton_kernels.h"
#include "core/compiler/executable.h"
#include "core/plan/traffic.h"
#include "core/store/dumps.h"
#include "core/support/containers.h"
#include "core/support/resources.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

/// Where the kernel's own text begins: after the device code that all share, or after Inductor's metadata.
size_t startOfKernel(std::string_view source) {
    if (const size_t function = source.find("@triton.jit"); function != std::string_view::npos) {
        return function;
    }
    size_t start = 0;
    for (const auto& [name, header] : resources()) {
        if (const size_t at = name.starts_with("kernels/") ? source.find(header) : std::string_view::npos;
            at != std::string_view::npos) {
            start = std::max(start, at + header.size());
        }
    }
    return std::min(source.find_first_not_of('\n', start), source.size());
}

CandidateReport probe(const Workload& workload, const Routine& routine, const Sampling& sampling,
                      Bench& bench, const Job& job) {
    MeasureReply reply = bench.measure(workload, {routine}, sampling, job);
    if (reply.status != TrialStatus::Ok) {
        throw WorkError(reply.message);
    }
    return std::move(reply.reports.at(0));
}

std::vector<Instruction> instructionsOf(const Routine& asked, const Routine& routine,
                                        const std::string& function, Bench& bench, const Job& job) {
    BuildPool& pool = bench.pool();
    const auto launch = std::ranges::find(routine.launches, function, &Launch::entry);
    if (launch == routine.launches.end() || launch->gemm || pool.python() == nullptr) {
        return {};
    }
    try {
        const bool isTriton = std::holds_alternative<TritonRequest>(asked.modules[launch->module]);
        const std::string ptx = isTriton ? pool.build(bench.device().target, forListing(asked), job).ptx : "";
        return readInstructions(
            pool.askPython(listRequest(routine.text(launch->module), ptx, function), job));
    } catch (const WorkError& error) {
        job.warn(std::string("the stalls are not put on lines, which takes Triton's disassembler: ") +
                 error.what());
        return {};
    }
}

/// `source` is what its first module is compiled from.
CounterReading readAll(const Tunable& kernel, const Config& config, std::string_view source,
                       CachePolicy cache, Bench& bench, const Job& job) {
    const BuiltRoutine built =
        bench.pool().build({bench.device().target.arch, true}, kernel.candidate(config), job);
    if (!built.routine) {
        throw WorkError(built.error);
    }
    Workload workload = kernel.workload;
    workload.reference.reset();
    const size_t start = startOfKernel(source);
    CounterReading reading{.kernelName = kernel.name,
                           .config = config,
                           .deviceModel = bench.device().model,
                           .cache = cache,
                           .source = std::string(source.substr(start))};
    reading.counters =
        probe(workload, *built.routine, {.cache = cache, .seconds = 30, .probe = Probe::Counters}, bench, job)
            .counters;
    try {
        constexpr double sampledNs = 2e7;
        const auto runs = static_cast<int>(std::clamp(sampledNs / reading["duration"].value(), 1.0, 2000.0));
        const auto samples =
            probe(workload, *built.routine,
                  {.cache = cache, .most = runs, .seconds = 30, .probe = Probe::Stalls}, bench, job)
                .stalls;
        placeStalls(
            samples,
            instructionsOf(kernel.candidate(config), *built.routine, busiestFunction(samples), bench, job),
            static_cast<int>(std::ranges::count(source.substr(0, start), '\n')), reading);
    } catch (const WorkError& error) {
        job.warn(std::string("its stalls could not be sampled: ") + error.what());
    }
    return reading;
}

CounterReading probeTriton(Request request, const PlanReport& report, int position, CachePolicy cache,
                           Bench& bench, const Job& job) {
    const Kernel& kernel = report.plan.kernels[position];
    request.paths.clear();
    request.run = report.graph.run.label;
    request.models = {literalPattern(report.graph.model)};
    request.graphs = {literalPattern(report.graph.name)};
    request.kernels = {literalPattern(kernel.name)};
    const TritonKernels kernels(request, job);
    const Tunable tunable = kernels.tasks({}).at(0).tunable(bench, false, job);
    const auto& outcome = report.kernels[position].outcome;
    return readAll(tunable, tunable.isStartOpen && outcome ? outcome->result.start : tunable.start,
                   kernel.triton()->source, cache, bench, job);
}

CounterReading probeNative(const Request& request, const PlanReport& report, int position, CachePolicy cache,
                           Bench& bench, const Job& job) {
    const Database database(request.database, Database::Access::Read);
    const Compilation compilation =
        compile(loadGraph(database, report.graph).value(), report.plan.inputs, job);
    const auto& kernels = compilation.plan.kernels;
    const auto found = std::ranges::find(kernels, report.plan.kernels[position].identity, &Kernel::identity);
    if (found == kernels.end()) {
        throw WorkError("this version of Fusebench plans the graph otherwise; compile it again");
    }
    const Tunable tunable =
        tunableKernel(compilation, static_cast<int>(found - kernels.begin()), bench.device().target);
    const auto& outcome = report.kernels[position].outcome;
    const auto best = outcome ? outcome->result.best : std::nullopt;
    return probeKernel(tunable, best && tunable.space.allows(*best) ? *best : tunable.start, cache, bench,
                       job);
}

/// By cuBLASLt's first choice, which PyTorch takes too.
CounterReading probeMatmul(const Request& request, const DescribedPlan& plan, int call, CachePolicy cache,
                           Bench& bench, const Job& job) {
    const PlanInputs inputs{.bindings = request.inputs.bindings,
                            .settings = {{"template", "off"}, {"rewrite", "off"}}};
    for (const Work& work : compile(plan.graph, inputs, job).calls) {
        if (work.matmul && (*work.program)[*work.matmul].node == plan.calls[call].node) {
            return probeKernel(tunableWork(work, bench.device().target), {}, cache, bench, job);
        }
    }
    throw WorkError("the graph does not say how its operands lie");
}

} // namespace

CounterReading probeKernel(const Tunable& kernel, const Config& config, CachePolicy cache, Bench& bench,
                           const Job& job) {
    const Routine routine = kernel.candidate(config);
    return readAll(kernel, config, routine.modules.empty() ? std::string() : routine.text(), cache, bench,
                   job);
}

std::string whyNotProbed(const DescribedPlan& plan, int call) {
    const Call& own = plan.plan().calls.at(call);
    if (!own.kernel) {
        return isMatmul(libraryOp(own)) && plan.calls[call].node
                   ? ""
                   : "of library calls, only a matmul can be run without the model";
    }
    const bool isRunnable =
        plan.plan().origin == Origin::Native || plan.plan().kernels[*own.kernel].triton() != nullptr;
    return isRunnable ? "" : "it is no kernel for a GPU";
}

CounterReading probeCall(const Request& request, const DescribedPlan& plan, int call, CachePolicy cache,
                         Bench& bench, const Job& job) {
    if (const std::string reason = whyNotProbed(plan, call); !reason.empty()) {
        throw WorkError(reason);
    }
    const Call& own = plan.plan().calls[call];
    CounterReading reading;
    if (!own.kernel) {
        reading = probeMatmul(request, plan, call, cache, bench, job);
    } else if (plan.plan().origin == Origin::Native) {
        reading = probeNative(request, *plan.report, *own.kernel, cache, bench, job);
    } else {
        reading = probeTriton(request, *plan.report, *own.kernel, cache, bench, job);
    }
    reading.subject = subjectOf(plan, call);
    reading.kernelName = own.kernel ? own.name : reading.subject;
    return reading;
}

} // namespace fusebench
