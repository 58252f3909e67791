#include "core/workbench/document.h"

#include "core/support/containers.h"
#include "core/workbench/compiling.h"

namespace fusebench {

std::optional<int> Document::stepOfNode(const std::string& node) const {
    std::optional<int> first;
    for (int step = 0; step < count(plan().steps); ++step) {
        const Step& about = plan().steps[step];
        if (!contains(about.nodes, node)) {
            continue;
        }
        if (std::any_of(about.writes.begin(), about.writes.end(),
                        [&](BufferId id) { return plan().buffers[id].name == node; })) {
            return step;
        }
        first = first.value_or(step);
    }
    return first;
}

int Document::firstStepOfKernel(int kernel) const {
    const auto& steps = plan().steps;
    return static_cast<int>(
        std::find_if(steps.begin(), steps.end(), [&](const Step& step) { return step.kernel == kernel; }) -
        steps.begin());
}

Request requestFor(const Path& database, const GraphRecord& graph) {
    return {.database = database,
            .run = graph.run.label,
            .models = {literalPattern(graph.model)},
            .graphs = {literalPattern(graph.name)}};
}

Document openDocument(const Path& database, const GraphRecord& graph, const Job& job) {
    const Database stored(database, Database::Access::Read);
    if (!currentPlan(stored, graph.id, Origin::Native)) {
        try {
            compilePlans(requestFor(database, graph), {}, job);
        } catch (const InputError& error) {
            job.warn(error.what());
        }
    }
    Document document{loadGraph(stored, graph.id),
                      reportOn(stored, graph, currentPlan(stored, graph.id, Origin::Native)),
                      {}};
    document.drawing = drawPlan(document.graph, document.plan());
    return document;
}

std::vector<GraphRecord> listAllGraphs(const Path& database) {
    const Database stored(database, Database::Access::Read);
    std::vector<GraphRecord> graphs;
    for (const RunRecord& run : listRuns(stored)) {
        append(graphs, listGraphs(stored, run));
    }
    return graphs;
}

} // namespace fusebench
