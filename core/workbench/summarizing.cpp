#include "core/workbench/summarizing.h"

#include "core/workbench/document.h"
#include "core/workbench/explaining.h"

namespace fusebench {

std::vector<PlanReport> reportsToSummarize(const Database& database, const std::vector<GraphRecord>& graphs,
                                           Origin origin, const Job& job) {
    std::vector<PlanReport> reports;
    for (const GraphRecord& graph : graphs) {
        if (job.stopped()) {
            throw Stopped();
        }
        reports.push_back(reportOn(database, graph, preferredPlan(database, graph, origin, job),
                                   reports.empty() ? nullptr : &reports.back(), 1));
    }
    return reports;
}

std::vector<Summary> summarizeModels(const Request& request, const Job& job) {
    std::vector<std::vector<PlanReport>> models;
    for (PlanReport& report : plansToExplain(request, job, true)) {
        const auto model = std::ranges::find(models, report.graph.modelId,
                                             [](const auto& each) { return each[0].graph.modelId; });
        (model == models.end() ? models.emplace_back() : *model).push_back(std::move(report));
    }
    std::vector<Summary> summaries;
    for (auto& reports : models) {
        job.stopped() ? throw Stopped() : summaries.push_back(summarize(std::move(reports)));
    }
    return summaries;
}

} // namespace fusebench
