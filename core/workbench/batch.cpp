#include "core/workbench/batch.h"

#include "core/compiler/schedule/settings.h"
#include "core/graph/bind.h"
#include "core/support/text.h"
#include "core/workbench/sources.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::optional<PlanInputs> currentInputs(const Database& database, RowId graph) {
    const auto plan = currentPlan(database, graph, Origin::Native);
    return plan ? std::optional(plan->inputs) : std::nullopt;
}

} // namespace

Batch::Batch(Request request, const Job& job)
    : request_(std::move(request)), job_(job),
      database_(std::make_unique<Database>(request_.database, Database::Access::Read)) {
    for (const auto& name : {request_.run, request_.modelName}) {
        if (name && trim(*name).empty()) {
            throw InputError("the name of a run or a model cannot be empty");
        }
    }
    request_.paths.empty() ? readRun() : readPaths();
}

void Batch::readPaths() {
    std::vector<GraphRecord> stored;
    for (const RunRecord& run : listRuns(*database_)) {
        stored = request_.run.value_or(run.label) == run.label ? listGraphs(*database_, run) : stored;
    }
    std::vector<GraphRecord> records;
    Job reading = job_;
    reading.warn = [this](const std::string& text) { warnings_.push_back(text); };
    for (Source& source : readSources(request_.paths, request_.modelName, reading)) {
        records.push_back(source.record);
        if (!isWanted(source.record, request_)) {
            continue;
        }
        Subject& subject = subjects_.emplace_back(Subject{std::move(source.record), std::move(source.graph)});
        for (const GraphRecord& record : stored) {
            if (record.model != subject.record.model || !isCopyName(record.name, subject.record.name)) {
                continue;
            }
            if (Graph known = loadGraph(*database_, record.id); isSameGraph(known, subject.graph)) {
                subject.earlierInputs = currentInputs(*database_, record.id);
                if (known.knowsLayouts()) {
                    known.file = subject.graph.file;
                    subject.graph = std::move(known);
                }
                break;
            }
        }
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
        subjects_.push_back({record, loadGraph(*database_, record.id), currentInputs(*database_, record.id)});
    }
}

void Batch::compile(Inputs inputs) {
    if (request_.origin == Origin::Inductor) {
        throw InputError("there is no plan of Inductor's here; this works on native plans");
    }
    Settings::parse(request_.inputs.settings);
    std::vector<Subject> compiled;
    std::vector<std::string> failures;
    std::set<std::string> symbols;
    for (Subject& subject : subjects_) {
        if (job_.stopped()) {
            throw Stopped();
        }
        job_.progress("Compiling " + subject.title());
        PlanInputs chosen = subject.earlierInputs.value_or(PlanInputs());
        if (inputs == Inputs::AsGiven || !request_.inputs.settings.empty()) {
            chosen.settings = request_.inputs.settings;
        }
        if (inputs == Inputs::AsGiven) {
            std::erase_if(chosen.bindings,
                          [&](const auto& binding) { return subject.graph.hints.contains(binding.first); });
        }
        for (const std::string& symbol : symbolsOf(subject.graph)) {
            symbols.insert(symbol);
            if (request_.inputs.bindings.contains(symbol)) {
                chosen.bindings[symbol] = request_.inputs.bindings.at(symbol);
            }
        }
        try {
            subject.compilation = fusebench::compile(subject.graph, chosen);
            compiled.push_back(std::move(subject));
        } catch (const InputError& error) {
            failures.emplace_back(error.what());
        }
    }
    for (const auto& binding : request_.inputs.bindings) {
        if (!symbols.contains(binding.first)) {
            throwNoMatch("symbolic size", {binding.first}, {symbols.begin(), symbols.end()});
        }
    }
    if (compiled.empty()) {
        throw InputError(failures.at(0));
    }
    subjects_ = std::move(compiled);
    checkNames();
    leftOut_ = count(failures);
    for (const std::string& failure : failures) {
        warnings_.push_back(failure + "; this graph is left out");
    }
}

void Batch::checkNames() const {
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

void Batch::store() {
    database_ = std::make_unique<Database>(request_.database, Database::Access::Write);
    std::for_each(warnings_.begin(), warnings_.end(), job_.warn);
    database_->transaction([&] {
        for (Subject& subject : subjects_) {
            if (subject.record.id == 0) {
                subject.record.run = ensureRun(*database_, request_.run);
                subject.changed = saveGraph(*database_, subject.record, subject.graph);
            }
            if (subject.compilation.program) {
                subject.planId = savePlan(*database_, subject.record.id, subject.compilation.plan);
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
