#include "core/catalog/catalog.h"

#include "core/catalog/captured_settings.h"
#include "core/catalog/profile_link.h"
#include "core/inductor/measurement_tables.h"
#include "core/store/dumps.h"
#include "core/store/readings.h"
#include "core/store/timelines.h"

namespace fusebench {
namespace {

KernelReport resultsOf(const Database& database, RowId run, const Kernel& kernel,
                       std::optional<int> mostTrials) {
    const auto outcomes = listOutcomes(database, {kernel.key(), run});
    KernelReport results{
        .trials = listTrials(database, {.identity = kernel.key(), .run = run, .latest = mostTrials}),
        .outcome = outcomes.empty() ? std::nullopt : std::optional(outcomes.back()),
        .build = latestBuild(database, kernel.key()),
        .verification =
            kernel.triton() != nullptr ? latestVerification(database, run, kernel.key()) : std::nullopt};
    auto& trials = results.trials;
    results.trialCount =
        count(trials) == mostTrials ? countTrials(database, run, kernel.key()) : count(trials);
    if (const auto& outcome = results.outcome; outcome && results.trialCount > count(trials)) {
        for (const Config& config : {outcome->result.best.value_or(Config()), outcome->result.start}) {
            for (const auto& trial : listTrials(database, {kernel.key(), run, outcome->setup, config, 1})) {
                if (std::ranges::none_of(
                        trials, [&](const auto& each) { return each.result.id == trial.result.id; })) {
                    trials.insert(trials.begin(), trial);
                }
            }
        }
    }
    return results;
}

/// A table that an earlier release stored lacks the columns that were added since.
Table withTodaysColumns(const Attachment& attachment) {
    static const auto known = measurementTables();
    Table table = decodeTable(attachment.body);
    if (const auto found = std::ranges::find(known, attachment.kind, &TableNote::name);
        found != known.end()) {
        table.columns = found->heading.columns;
        for (auto& cells : table.rows) {
            cells.resize(table.columns.size());
        }
    }
    return table;
}

} // namespace

const Trial* KernelReport::bestTrial() const {
    const auto found = std::find_if(trials.rbegin(), trials.rend(), [&](const Measured<Trial>& trial) {
        return outcome && trial.setup == outcome->setup && trial.result.config == outcome->result.best;
    });
    return found == trials.rend() ? nullptr : &found->result;
}

Resources KernelReport::resources() const {
    const Trial* trial = bestTrial();
    if (trial != nullptr && trial->resources.registers) {
        return trial->resources;
    }
    return build ? build->resources : profiled.value_or(Profiled()).resources;
}

Resources KernelReport::runningResources(Origin origin) const {
    if (origin == Origin::Native) {
        return resources();
    }
    const auto start = std::ranges::find_if(trials, [&](const Measured<Trial>& trial) {
        return outcome && trial.setup == outcome->setup && trial.result.config == outcome->result.start &&
               trial.result.resources.registers;
    });
    return start != trials.end() ? start->result.resources
                                 : (build ? build->resources : profiled.value_or(Profiled()).resources);
}

std::string KernelReport::resourcesOf() const {
    const Trial* trial = bestTrial();
    if (outcome && trial != nullptr && trial->resources.registers) {
        return outcome->setup.deviceModel + ": " + trial->config.toString();
    }
    return build ? build->arch + ": " + build->config.toString()
                 : (profiled && profiled->resources.registers ? "the imported profile" : "");
}

std::optional<Timing> KernelReport::baseline() const {
    return outcome ? outcome->result.timingOf(outcome->result.start) : std::nullopt;
}

std::optional<Timing> KernelReport::best() const {
    return outcome ? outcome->result.timingOf(outcome->result.best) : std::nullopt;
}

std::optional<RunRecord> findRun(const Database& database, const Request& request) {
    const auto runs = listRuns(database);
    if (!request.run) {
        return runs.empty() ? std::nullopt : std::optional(runs.back());
    }
    std::vector<std::string> labels;
    for (const RunRecord& run : runs) {
        if (run.label == request.run) {
            return run;
        }
        labels.push_back(run.label);
    }
    throwNoMatch("run", {*request.run}, labels);
}

std::optional<RunRecord> runToAddTo(const Database& database, const Request& request) {
    const auto runs = listRuns(database);
    const auto found = std::find_if(runs.rbegin(), runs.rend(), [&](const RunRecord& run) {
        return request.run.value_or(run.label) == run.label;
    });
    return found == runs.rend() ? std::nullopt : std::optional(*found);
}

bool isWanted(const GraphRecord& graph, const Request& request) {
    return matchesAny(request.models, graph.model) &&
           (matchesAny(request.graphs, graph.name) || matchesAny(request.graphs, nameOf(graph.phase)));
}

std::vector<GraphRecord> narrow(std::vector<GraphRecord> graphs, const Request& request) {
    std::vector<std::string> models;
    std::vector<std::string> names;
    for (const GraphRecord& graph : graphs) {
        models.push_back(graph.model);
        if (matchesAny(request.models, graph.model)) {
            names.push_back(graph.name);
        }
    }
    if (names.empty() && !request.models.empty()) {
        throwNoMatch("model", request.models, models);
    }
    std::erase_if(graphs, [&](const GraphRecord& graph) { return !isWanted(graph, request); });
    if (graphs.empty() && !request.graphs.empty()) {
        throwNoMatch("graph", request.graphs, names);
    }
    return graphs;
}

PlanReport reportOn(const Database& database, const GraphRecord& graph, const std::optional<PlanRecord>& plan,
                    const PlanReport* sibling, std::optional<int> mostTrials) {
    PlanReport report{.graph = graph};
    const Stage stage = plan && plan->origin == Origin::Inductor ? Stage::Planned : Stage::Readable;
    report.loadGraph = [path = database.path(), graph, stage] {
        return loadGraph(Database(path, Database::Access::Read), graph, stage);
    };
    report.loadTimelines = [path = database.path(), model = graph.modelId] {
        return loadTimelines(Database(path, Database::Access::Read), model);
    };
    if (sibling != nullptr && sibling->graph.modelId == graph.modelId) {
        report.imported = sibling->imported;
    } else {
        std::vector<ImportedTable> tables;
        for (const Attachment& attachment : listAttachments(database, graph.modelId, std::nullopt)) {
            tables.push_back({attachment.kind, attachment.file, withTodaysColumns(attachment)});
        }
        report.imported = std::make_shared<std::vector<ImportedTable>>(std::move(tables));
    }
    if (!plan || plan->origin == Origin::Inductor) { // A joint graph has rewrites, and no plan.
        report.regions = listRegions(database, graph.id);
    }
    if (!plan) {
        return report;
    }
    report.readings = listReadings(database, graph.id, plan->origin);
    report.record = *plan;
    report.plan = loadPlan(database, *plan);
    report.whatIfs = listWhatIfs(database, graph.id);
    report.executions = listExecutions(database, plan->id);
    for (const Kernel& kernel : report.plan.kernels) {
        report.kernels.push_back(resultsOf(database, graph.run.id, kernel, mostTrials));
    }
    if (plan->origin == Origin::Inductor) {
        linkProfile(database, report);
        dropSettingsThatAreOn(report);
    }
    for (KernelReport& kernel : report.kernels) {
        const Trial* best = kernel.bestTrial();
        if (kernel.outcome || kernel.profiled) {
            kernel.copyRate = latestCopyRate(
                database, kernel.outcome ? kernel.outcome->setup.deviceModel : kernel.profiled->deviceModel,
                best != nullptr ? best->deviceUuid : "");
        }
    }
    return report;
}

std::vector<PlanReport> reportsOn(const Database& database, const std::vector<GraphRecord>& graphs,
                                  std::optional<Origin> origin, bool allPlans,
                                  std::optional<int> mostTrials) {
    std::vector<PlanReport> reports;
    const auto add = [&](const GraphRecord& graph, const std::optional<PlanRecord>& plan) {
        reports.push_back(
            reportOn(database, graph, plan, reports.empty() ? nullptr : &reports.back(), mostTrials));
    };
    for (const GraphRecord& graph : graphs) {
        auto plans = listPlans(database, graph.id);
        std::erase_if(plans, [&](const PlanRecord& plan) {
            return (!plan.isCurrent && !allPlans) || origin.value_or(plan.origin) != plan.origin;
        });
        if (plans.empty() && (!origin || graph.id == 0)) {
            add(graph, std::nullopt);
        }
        for (const PlanRecord& plan : plans) {
            add(graph, plan);
        }
    }
    return reports;
}

std::vector<PlanReport> reportsOn(const Database& database, const Request& request, bool allPlans,
                                  std::optional<int> mostTrials) {
    const auto run = findRun(database, request);
    auto reports =
        reportsOn(database, narrow(run ? listGraphs(database, *run) : std::vector<GraphRecord>(), request),
                  request.origin, allPlans, mostTrials);
    std::vector<std::string> kernels;
    for (const PlanReport& report : reports) {
        for (const Kernel& kernel : report.plan.kernels) {
            kernels.push_back(kernel.name);
        }
    }
    if (!request.kernels.empty() &&
        std::none_of(kernels.begin(), kernels.end(),
                     [&](const std::string& name) { return matchesAny(request.kernels, name); })) {
        throwNoMatch("kernel", request.kernels, kernels);
    }
    return reports;
}

} // namespace fusebench
