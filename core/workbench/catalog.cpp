#include "core/workbench/catalog.h"

namespace fusebench {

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
    return build ? build->resources : Resources();
}

std::string KernelReport::resourcesOf() const {
    const Trial* trial = bestTrial();
    if (outcome && trial != nullptr && trial->resources.registers) {
        return outcome->setup.deviceModel + ": " + trial->config.toString();
    }
    return build ? build->arch + ": " + build->config.toString() : "";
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

PlanReport reportOn(const Database& database, const GraphRecord& graph,
                    const std::optional<PlanRecord>& plan) {
    if (!plan) {
        return {.graph = graph};
    }
    PlanReport report{graph, *plan, loadPlan(database, *plan), {}, listExecutions(database, plan->id)};
    for (const Kernel& kernel : report.plan.kernels) {
        const ResultFilter filter{kernel.identity, graph.run.id, std::nullopt};
        const auto outcomes = listOutcomes(database, filter);
        report.kernels.push_back({listTrials(database, filter),
                                  outcomes.empty() ? std::nullopt : std::optional(outcomes.back()),
                                  latestBuild(database, kernel.identity)});
    }
    return report;
}

std::vector<PlanReport> reportsOn(const Database& database, const Request& request, bool allPlans) {
    const auto run = findRun(database, request);
    std::vector<PlanReport> reports;
    std::vector<std::string> kernels;
    for (const GraphRecord& graph :
         narrow(run ? listGraphs(database, *run) : std::vector<GraphRecord>(), request)) {
        auto plans = listPlans(database, graph.id);
        std::erase_if(plans, [&](const PlanRecord& plan) { return !plan.isCurrent && !allPlans; });
        if (plans.empty() && !request.origin) {
            reports.push_back(reportOn(database, graph, std::nullopt));
        }
        for (const PlanRecord& plan : plans) {
            if (request.origin.value_or(plan.origin) == plan.origin) {
                for (const Kernel& kernel :
                     reports.emplace_back(reportOn(database, graph, plan)).plan.kernels) {
                    kernels.push_back(kernel.name);
                }
            }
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
