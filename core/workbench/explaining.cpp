#include "core/workbench/explaining.h"

#include "core/import/import.h"
#include "core/store/timelines.h"
#include "core/workbench/compiling.h"
#include "core/workbench/document.h"

#include <fmt/core.h>

namespace fusebench {
std::vector<PlanReport> plansToExplain(Request request, const Job& job, bool withProfiles) {
    std::vector<GraphRecord> graphs =
        request.paths.empty() ? std::vector<GraphRecord>() : importPaths(request, job).graphs;
    const Database database(request.database, Database::Access::Read);
    if (const auto run = findRun(database, request); run && graphs.empty()) {
        graphs = listGraphs(database, *run);
    }
    std::vector<PlanReport> reports;
    for (const GraphRecord& graph : narrow(graphs, request)) {
        auto plan = request.origin == Origin::Native ? std::nullopt
                                                     : currentPlan(database, graph.id, Origin::Inductor);
        if (!plan && graph.ops && request.origin != Origin::Inductor) {
            plan = ensureNativePlan(database, graph, job);
        }
        if (plan || (withProfiles && graph.id == 0 && !loadTimelines(database, graph.modelId).empty())) {
            reports.push_back(
                reportOn(database, graph, plan, reports.empty() ? nullptr : &reports.back(), 1));
        }
    }
    if (reports.empty() && !graphs.empty() &&
        std::ranges::all_of(graphs, [](const GraphRecord& each) { return each.id == 0; })) {
        throw InputError("these files tell of no graph; `export profile_kernels`, `steps` or `snapshot_peak` "
                         "has what they do tell");
    }
    if (reports.empty()) {
        throw InputError(request.database.string(), 0,
                         "the database holds no such plan; import PyTorch's files first");
    }
    return reports;
}

std::vector<PlanReport> plansSideBySide(Request request, const Job& job) {
    request.origin = Origin::Inductor;
    std::vector<PlanReport> reports;
    for (PlanReport& imported : plansToExplain(request, job)) {
        const Database database(request.database, Database::Access::Read);
        if (std::ranges::none_of(imported.plan.calls,
                                 [](const Call& call) { return call.kernel && !call.nodes.empty(); })) {
            job.warn(imported.graph.title() + ": the files do not say which FX nodes Inductor's kernels run");
        } else if (const auto native =
                       imported.graph.ops ? ensureNativePlan(database, imported.graph, job) : std::nullopt) {
            reports.push_back(reportOn(database, imported.graph, native));
            reports.push_back(std::move(imported));
        }
    }
    if (reports.empty()) {
        throw InputError(
            "no graph here has both its FX nodes and Inductor's kernels; TORCH_COMPILE_DEBUG=1 gives them");
    }
    return reports;
}

} // namespace fusebench
