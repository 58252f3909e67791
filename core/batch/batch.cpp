#include "core/batch/batch.h"

#include "core/analysis/what_if.h"
#include "core/batch/call_timer.h"
#include "core/compiler/schedule/settings.h"
#include "core/graph/bind.h"
#include "core/import/merging.h"
#include "core/import/storing.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <utility>

namespace fusebench {
namespace {

std::optional<PlanInputs> currentInputs(const Database& database, RowId graph) {
    const auto plan = currentPlan(database, graph, Origin::Native);
    return plan ? std::optional(plan->inputs) : std::nullopt;
}

} // namespace

bool attempt(const Subject& subject, std::vector<std::string>& failures, const std::function<void()>& work) {
    try {
        work();
        return true;
    } catch (const WorkError& error) {
        failures.push_back(subject.title() + ": " + error.what());
    } catch (const std::logic_error& error) {
        failures.push_back(subject.title() + ": " + error.what());
    }
    return false;
}

Batch::Batch(Request request, const Job& job)
    : request_(std::move(request)), job_(job),
      database_(std::make_unique<Database>(request_.database, Database::Access::Read)) {
    checkNames(request_);
    request_.paths.empty() ? readRun() : readPaths();
    if (subjects_.empty()) {
        throw InputError("there is no FX graph among those files, and the native compiler needs one; "
                         "TORCH_COMPILE_DEBUG=1 or TORCH_TRACE=DIR gives it");
    }
}

void Batch::readPaths() {
    Job reading = job_;
    reading.warn = [this](const std::string& text) { warnings_.push_back(text); };
    const auto run = runToAddTo(*database_, request_);
    sources_ = readSources(request_.paths, request_.modelName, reading);
    adoptStrays(sources_, *database_, run);
    std::vector<GraphRecord> records;
    for (size_t model = 0; model < sources_.size(); ++model) {
        ModelMerge merge(*database_, run, sources_[model]);
        for (const size_t position : merge.touched()) {
            const GraphRecord& record = records.emplace_back(merge.recordOf(position));
            if (const auto evidence =
                    isWanted(record, request_) ? merge.dumps().evidenceOf(position) : nullptr;
                evidence && evidence->readable) {
                subjects_.push_back({.record = record,
                                     .graph = *evidence->readable,
                                     .earlierInputs = currentInputs(*database_, record.id),
                                     .source = records.size() - 1});
            }
        }
        touchedCounts_.push_back(merge.touched().size());
    }
    narrow(records, request_);
}

void Batch::readRun() {
    const auto run = findRun(*database_, request_);
    if (!run) {
        throw InputError(request_.database.string(), 0,
                         "the database holds no graph; give a PATH, or import one first");
    }
    for (const GraphRecord& record : narrow(listGraphs(*database_, *run), request_)) {
        if (auto graph = loadGraph(*database_, record)) {
            subjects_.push_back({record, std::move(*graph), currentInputs(*database_, record.id)});
        }
    }
}

PlanInputs Batch::inputsFor(const Subject& subject, Inputs inputs) const {
    PlanInputs chosen = subject.earlierInputs.value_or(PlanInputs());
    if (inputs == Inputs::AsGiven || !request_.inputs.settings.empty()) {
        chosen.settings = request_.inputs.settings;
    }
    if (inputs == Inputs::AsGiven || request_.inputs.hasOverrides()) {
        chosen.fuse.clear();
        chosen.split.clear();
    }
    if (inputs == Inputs::AsGiven) {
        std::erase_if(chosen.bindings,
                      [&](const auto& binding) { return subject.graph.hints.contains(binding.first); });
    }
    for (const std::string& symbol : symbolsOf(subject.graph)) {
        if (request_.inputs.bindings.contains(symbol)) {
            chosen.bindings[symbol] = request_.inputs.bindings.at(symbol);
        }
    }
    return chosen;
}

void Batch::applyOverrides() {
    std::map<Subject*, PlanInputs> changed;
    for (const auto list : {&PlanInputs::fuse, &PlanInputs::split}) {
        for (const NodePair& names : request_.inputs.*list) {
            std::vector<std::string> having;
            for (Subject& subject : subjects_) {
                if (const auto nodes = nodesFor(names, subject.compilation)) {
                    addOnce(changed.emplace(&subject, subject.compilation.plan.inputs).first->second.*list,
                            *nodes);
                    having.push_back(subject.title());
                }
            }
            if (having.size() != 1) {
                throw InputError(
                    having.empty()
                        ? fmt::format("no graph has both '{}' and '{}' as FX nodes or native kernels",
                                      names.first, names.second)
                        : fmt::format("{} and {} are in {}; choose one with --model and --graph", names.first,
                                      names.second, join(having, " and in ")));
            }
        }
    }
    for (auto& [subject, inputs] : changed) {
        subject->before =
            std::exchange(subject->compilation, fusebench::compile(subject->graph, inputs, job_));
        if (!subject->compilation.unmet.empty()) {
            throw WorkError(join(subject->compilation.unmet, " "));
        }
    }
}

void Batch::savePlans(Subject& subject) {
    if (subject.before) {
        savePlan(*database_, subject.record.id, subject.before->plan);
    }
    subject.planId = savePlan(*database_, subject.record.id, subject.compilation.plan);
}

void Batch::settle(CallTimer& timer) {
    for (Subject& subject : subjects_) {
        for (Compilation* each : {subject.before ? &*subject.before : nullptr, &subject.compilation}) {
            if (each != nullptr && !(each->questions.empty() && each->plan.inputs.costs.empty())) {
                attempt(subject, failures_, [&] {
                    *each = timer.settle(subject.graph, each->plan.inputs, subject.record.run.id);
                });
            }
        }
        database_->transaction([&] { savePlans(subject); });
    }
}

void Batch::compile(Inputs inputs) {
    if (request_.origin == Origin::Inductor) {
        throw InputError("only native plans can be run; Inductor's runs inside your model");
    }
    Settings::parse(request_.inputs.settings);
    std::vector<Subject> compiled;
    std::vector<std::string> failures;
    bool isOurFault = false;
    std::set<std::string> symbols;
    for (Subject& subject : subjects_) {
        if (job_.stopped()) {
            throw Stopped();
        }
        job_.progress("Compiling " + subject.title());
        for (const std::string& symbol : symbolsOf(subject.graph)) {
            symbols.insert(symbol);
        }
        PlanInputs chosen = inputsFor(subject, inputs);
        try {
            subject.compilation = fusebench::compile(subject.graph, chosen, job_);
            if (inputs == Inputs::AsGiven && !chosen.settings.empty() && !request_.inputs.hasOverrides()) {
                chosen.settings.clear();
                subject.before = fusebench::compile(subject.graph, chosen, job_);
            }
            if (!subject.graph.knowsLayouts()) {
                warnings_.push_back(subject.graph.file + ": there is no usable fx_graph_runnable.py with it, "
                                                         "so its inputs are assumed to be contiguous");
            }
            compiled.push_back(std::move(subject));
        } catch (const InputError& error) {
            failures.push_back(fmt::format("{}: {}", subject.title(), error.what()));
        } catch (const Stopped&) {
            throw;
        } catch (const std::exception& error) {
            isOurFault = true;
            failures.push_back(fmt::format("{}: {}", subject.title(), error.what()));
        }
    }
    for (const auto& binding : request_.inputs.bindings) {
        if (!symbols.contains(binding.first)) {
            throwNoMatch("symbolic size", {binding.first}, {symbols.begin(), symbols.end()});
        }
    }
    if (compiled.empty() && isOurFault) {
        throw WorkError(join(failures, "; "));
    }
    if (compiled.empty()) {
        throw InputError(failures.at(0));
    }
    subjects_ = std::move(compiled);
    applyOverrides();
    checkKernelNames();
    for (const std::string& failure : failures) {
        failures_.push_back(failure + "; this graph is left out");
    }
}

void Batch::checkKernelNames() const {
    std::vector<std::string> names;
    for (const Subject& subject : subjects_) {
        if (request_.kernels.empty() || !wantedKernels(subject).empty()) {
            return;
        }
        for (const Kernel& kernel : subject.compilation.plan.kernels) {
            names.push_back(kernel.name);
        }
    }
    throwNoMatch("kernel", request_.kernels, names);
}

std::vector<int> Batch::wantedKernels(const Subject& subject) const {
    const auto& kernels = subject.compilation.plan.kernels;
    std::vector<int> wanted;
    for (int kernel = 0; kernel < count(kernels); ++kernel) {
        if (matchesAny(request_.kernels, kernels[kernel].name)) {
            wanted.push_back(kernel);
        }
    }
    return wanted;
}

void Batch::store(Database::Access access) {
    database_ = std::make_unique<Database>(request_.database, access);
    if (database_->isCopy()) {
        warnings_.push_back(request_.database.string() + " is read-only, so nothing is stored");
    }
    std::for_each(warnings_.begin(), warnings_.end(), job_.warn);
    Job storing = job_; // What was asked for is stored even after a stop.
    storing.stop = Job().stop;
    database_->transaction([&] {
        std::vector<GraphRecord> records;
        int changed = 0;
        for (size_t model = 0; model < sources_.size(); ++model) {
            const RunRecord run = ensureRun(*database_, request_.run);
            ModelMerge merge(*database_, run, sources_[model]);
            if (merge.touched().size() != touchedCounts_[model]) {
                throw WorkError("another program has just imported other files of " + sources_[model].name +
                                "; try again");
            }
            const auto stored = storeModel(*database_, run, merge, changed, storing);
            records.insert(records.end(), stored.begin(),
                           stored.begin() + static_cast<std::ptrdiff_t>(touchedCounts_[model]));
        }
        for (Subject& subject : subjects_) {
            subject.record = subject.source ? records.at(*subject.source) : subject.record;
            if (subject.compilation.program) {
                savePlans(subject);
            }
        }
    });
}

std::vector<PlanReport> Batch::reports() const {
    std::vector<PlanReport> reports;
    reports.reserve(subjects_.size());
    for (const Subject& subject : subjects_) {
        const PlanRecord plan{subject.planId, Origin::Native, subject.compilation.plan.inputs, true};
        reports.push_back(reportOn(
            *database_, subject.record,
            subject.planId != 0 ? plan : currentPlan(*database_, subject.record.id, Origin::Native)));
    }
    return reports;
}

} // namespace fusebench
