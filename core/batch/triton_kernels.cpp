#include "core/batch/triton_kernels.h"

#include "core/import/import.h"
#include "core/inductor/imported_plan.h"
#include "core/inductor/launches.h"
#include "core/plan/memory.h"
#include "core/store/dumps.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <future>

namespace fusebench {
namespace {

std::vector<TritonArgument> numbersOf(const WrapperCall& statement) {
    std::vector<TritonArgument> arguments(statement.arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
        if (const auto number = statement.arguments[i].number) {
            arguments[i] = *number;
        } else if (const auto real = statement.arguments[i].real) {
            arguments[i] = *real;
        }
    }
    return arguments;
}

/// A profile tells what was launched, where a cache may tell of another run.
std::optional<Config> inductorsChoice(const Kernel& kernel, const KernelReport& report) {
    try {
        const Config profiled = Config::parse(report.profiled.value_or(Profiled()).config);
        return profiled.find("num_warps") ? profiled : kernel.chosenConfig();
    } catch (const InputError&) {
        return kernel.chosenConfig(); // A kernel of the user's may have constants that are no numbers.
    }
}

/// Inductor's choice with the fields of the kernel's candidates, in their order. Nothing if it lacks one,
/// or if it breaks a cap, as that of a cache file which was edited or belongs to another kernel may.
std::optional<Config> asCandidate(const std::optional<Config>& chosen, const TritonDescription& description) {
    Config config = description.candidates.at(0);
    for (const auto& [name, usual] : description.candidates[0].entries()) {
        const int64_t value = chosen.value_or(Config()).find(name).value_or(-1);
        const bool isFree =
            !description.whyFixed.empty() || name == "num_stages" ||
            std::ranges::find(description.fields, name, &Field::name) != description.fields.end();
        if (value < 0 || (value != usual && !isFree)) {
            return std::nullopt;
        }
        config = config.with(name, value);
    }
    const bool isAllowed = description.whyFixed.empty() ? Space{description.fields, {}}.allows(config)
                                                        : contains(description.candidates, config);
    return isAllowed ? std::optional(config) : std::nullopt;
}

std::string whyZeroIndices(const TritonDescription& description) {
    std::vector<std::string> zeroed;
    for (const auto& pointer : description.pointers) {
        if (pointer && pointer->recipe.kind == Recipe::Kind::Zero && pointer->isRead && !pointer->isScratch &&
            pointer->name != "ws_ptr") {
            zeroed.push_back(pointer->name);
        }
    }
    return zeroed.empty() ? ""
                          : fmt::format("timed with 0 in {}, whose range is unknown, so it may do far less "
                                        "work than in your model",
                                        join(zeroed, ", "));
}

std::string afterFirstWord(std::string_view text) {
    return std::string(split(text.substr(text.find(' ') + 1), ',')[0]);
}

} // namespace

TritonKernels::TritonKernels(const Request& request, const Job& job) : request_(request) {
    if (!request.inputs.settings.empty() || request.inputs.hasOverrides()) {
        throw InputError("--set, --fuse and --split are for the native compiler; Inductor's plan is taken as "
                         "it was imported");
    }
    if (request.paths.empty()) {
        const Database stored(request.database, Database::Access::Read);
        const auto run = findRun(stored, request);
        if (!run) {
            throw InputError(request.database.string(), 0,
                             "the database holds no graph; give a PATH, or import one first");
        }
        read(stored, listGraphs(stored, *run), job);
    } else {
        importPaths(request, job, [&](const Database& stored, const ImportReport& imported) {
            read(stored, imported.graphs, job);
        });
    }
    database_ = std::make_unique<Database>(request.database, Database::Access::Write);
}

void TritonKernels::read(const Database& database, const std::vector<GraphRecord>& graphs, const Job& job) {
    graphs_ = narrow(graphs, request_);
    std::vector<std::string> names;
    for (const PlanReport& report : reportsOn(database, graphs_, Origin::Inductor)) {
        addPlan(database, report, job);
        for (const Kernel& kernel : report.plan.kernels) {
            append(names, kernel.triton() != nullptr ? std::vector{kernel.name} : std::vector<std::string>());
        }
    }
    if (names.empty()) {
        throw InputError(
            "there is no Triton kernel of Inductor's here. Those come from a model that ran on a GPU, "
            "under `capture`, TORCH_COMPILE_DEBUG=1 or TORCH_TRACE=DIR");
    }
    if (entries_.empty()) {
        throwNoMatch("kernel", request_.kernels, names);
    }
    for (Entry& entry : entries_) {
        std::ranges::stable_sort(entry.sites, [&](const Site& a, const Site& b) {
            return isProfiled_ ? a.timeUs > b.timeUs : a.bytes > b.bytes;
        });
    }
    std::vector<std::string> symbols;
    for (const auto& source : sources_) {
        append(symbols, source->wrapper ? source->wrapper->symbols : std::vector<std::string>());
    }
    for (const auto& binding : request_.inputs.bindings) {
        if (!contains(symbols, binding.first)) {
            throwNoMatch("symbolic size", {binding.first}, symbols);
        }
    }
}

std::vector<PlanReport> TritonKernels::reports() const {
    return reportsOn(*database_, graphs_, Origin::Inductor);
}

void TritonKernels::addPlan(const Database& database, const PlanReport& report, const Job& job) {
    Source& source = *sources_.emplace_back(std::make_unique<Source>(Source{report.graph}));
    if (std::ranges::any_of(report.plan.kernels, &Kernel::triton)) {
        Job quiet = job; // The import has warned of what the files lack.
        quiet.warn = Job().warn;
        Evidence evidence = readEvidence(loadDump(database, report.graph), quiet, request_.inputs.bindings);
        addCalls(evidence, source.plan);
        source.wrapper = std::move(evidence.wrapper);
    }
    const bool hasTimes =
        request_.inputs.bindings.empty() && report.callTimesUs.size() == source.plan.calls.size();
    for (int position = 0; position < count(report.plan.kernels); ++position) {
        const Kernel& kernel = report.plan.kernels[position];
        if (kernel.triton() == nullptr || !matchesAny(request_.kernels, kernel.name)) {
            continue;
        }
        const auto known =
            std::ranges::find(entries_, kernel.key(), [](const Entry& each) { return each.kernel.key(); });
        Entry& entry = known != entries_.end() ? *known : entries_.emplace_back(Entry{kernel, &source});
        entry.chosen = entry.chosen ? entry.chosen : inductorsChoice(kernel, report.kernels[position]);
        for (int call = 0; source.wrapper && call < count(source.plan.calls); ++call) {
            if (source.plan.calls[call].kernel != position) {
                continue;
            }
            const std::string sizes =
                describeSizes(source.wrapper->kernels[position].module, source.wrapper->calls[call]);
            const auto same = std::ranges::find(entry.sites, sizes, &Site::sizes);
            Site& site =
                same != entry.sites.end() ? *same : entry.sites.emplace_back(Site{&source, call, sizes});
            ++site.launches;
            site.bytes += static_cast<double>(source.plan.calls[call].bytesMoved().value_or(0));
            site.timeUs += hasTimes ? report.callTimesUs[call].value_or(0) : 0;
            isProfiled_ = isProfiled_ && hasTimes && report.callTimesUs[call];
        }
    }
}

std::vector<DType> TritonKernels::dtypes() const {
    std::vector<DType> dtypes;
    for (const Entry& entry : entries_) {
        for (const KernelParameter& parameter : readTritonModule(entry.kernel.triton()->source).parameters) {
            addOnce(dtypes, parameter.dtype.value_or(DType::F32));
        }
    }
    return dtypes;
}

OtherSizes TritonKernels::workAt(const Entry& entry, const Site& site, const TritonDescription& description,
                                 const Target& target, std::optional<bool> optimizeMemory, bool isTame) {
    auto [buffers, places] = dataForLaunch(site.statement(), site.source->plan, description.pointers);
    auto arguments = numbersOf(site.statement());
    for (size_t i = 0; i < places.size(); ++i) {
        if (const auto place = places[i]) {
            arguments[i] = Pointer{place->first, place->second};
        }
    }
    for (Argument& buffer : buffers) {
        const bool isInteger = buffer.dtype > DType::Bool && buffer.dtype < DType::F16;
        buffer.recipe = isTame && isInteger ? Recipe{Recipe::Kind::Zero} : buffer.recipe;
    }
    Workload workload{.arguments = std::move(buffers), .check = Workload::Check::Close};
    budgetMemory(workload, site.source->plan, site.call,
                 optimizesMemory(optimizeMemory, site.source->graph.phase));
    const auto candidate = [&entry, target, arguments,
                            first = workload.firstTemporary()](const Config& config) {
        return tritonRoutine(entry.kernel.triton()->source, config, target, arguments, first);
    };
    return {site.launches, std::move(workload), candidate, site.sizes};
}

Tunable TritonKernels::tunableOf(const Entry& entry, Bench& bench, std::optional<bool> optimizeMemory,
                                 bool isTame, const Job& job) {
    if (entry.sites.empty()) {
        throw WorkError(entry.source->wrapper
                            ? "the wrapper never launches it itself, so its arguments are unknown"
                            : "there is no output_code.py to give its arguments");
    }
    const Target& target = bench.device().target;
    Tunable kernel{entry.kernel.name, entry.kernel.key()};
    for (const Site& site : entry.sites) {
        const TritonDescription description = readDescription(bench.pool().askPython(
            describeRequest(entry.kernel.triton()->source, target, numbersOf(site.statement())), job));
        if (&site == entry.sites.data()) {
            const auto chosen = asCandidate(entry.chosen, description);
            kernel.space = {description.fields, {}};
            kernel.start = chosen.value_or(description.candidates[0]);
            kernel.peers = description.candidates;
            kernel.others = description.widerCandidates;
            kernel.isStartOpen = !chosen;
            kernel.whyFixed = description.whyFixed;
            kernel.whyZeroIndices = isTame
                                        ? "random indices made it fault, so it was timed with every integer 0"
                                        : whyZeroIndices(description);
        }
        OtherSizes work = workAt(entry, site, description, target, optimizeMemory, isTame);
        work.workload.reference =
            kernel.whyFixed.empty() ? std::optional(work.candidate(kernel.start)) : std::nullopt;
        if (&site == entry.sites.data()) {
            kernel.launches = work.launches;
            kernel.workload = std::move(work.workload);
            kernel.candidate = std::move(work.candidate);
        } else {
            kernel.otherSizes.push_back(std::move(work));
        }
    }
    return kernel;
}

std::vector<Task> TritonKernels::tasks(const TuneOptions& options) const {
    const auto optimizeMemory = options.optimizeMemory;
    std::vector<Task> tasks;
    for (const Entry& entry : entries_) {
        Task& task = tasks.emplace_back(Task{entry.kernel.name, entry.kernel.key(),
                                             entry.source->graph.title(), entry.source->graph.run.id});
        for (const Site& site : entry.sites) {
            task.cost +=
                (isProfiled_ ? site.timeUs : site.bytes) * options.repeatsOf(site.source->graph.name);
        }
        task.sizes = entry.sites.empty() ? "" : entry.sites[0].sizes;
        task.tunable = [&entry, optimizeMemory](Bench& bench, bool isTame, const Job& job) {
            return tunableOf(entry, bench, optimizeMemory, isTame, job);
        };
    }
    return tasks;
}

std::vector<std::string> TritonKernels::build(const Target& target, const std::optional<Config>& wish,
                                              BuildPool& pool, const Job& job) const {
    const std::string generator = tritonGenerator(pool.python()->versions([&] { return job.stopped(); }));
    const auto buildOne = [&](const Entry& entry) {
        const auto description =
            readDescription(pool.askPython(describeRequest(entry.kernel.triton()->source, target, {}), job));
        const Config start = asCandidate(entry.chosen, description).value_or(description.candidates.at(0));
        const Config config = Space{description.fields, {}}.edited(start, wish.value_or(Config()));
        const BuiltRoutine built =
            pool.build(target, tritonRoutine(entry.kernel.triton()->source, config, target, {}, 0), job);
        if (!built.routine) {
            throw WorkError(built.error);
        }
        return Build{target.arch,     built.compiler, generator,      config,
                     built.resources, built.ptx,      config != start};
    };
    std::vector<std::future<Build>> builds;
    std::vector<std::string> failures;
    for (size_t done = 0; const Entry& entry : entries_) {
        while (builds.size() < std::min(entries_.size(), done + 2 * static_cast<size_t>(pool.processes()))) {
            builds.push_back(std::async(std::launch::async, buildOne, std::cref(entries_[builds.size()])));
        }
        job.progress(fmt::format("Building {} for {} ({} of {})", entry.kernel.name, target.arch, done + 1,
                                 entries_.size()));
        try {
            saveBuild(*database_, entry.kernel.key(), builds[done++].get());
        } catch (const WorkError& error) {
            failures.push_back(
                fmt::format("{} of {}: {}", entry.kernel.name, entry.source->graph.title(), error.what()));
        }
    }
    return failures;
}

std::string tritonToolchain(const TritonVersions& versions, const DeviceInfo& device) {
    return fmt::format("Triton {}, {}", versions.triton, trim(split(device.toolchain, ',').back()));
}

std::string tritonGenerator(const TritonVersions& versions) {
    return "PyTorch " + versions.torch;
}

TritonVersions versionsIn(const Setup& setup) {
    return {afterFirstWord(setup.generator), afterFirstWord(setup.toolchain)};
}

} // namespace fusebench
