#include "core/workbench/document.h"

#include "core/support/containers.h"
#include "core/workbench/compiling.h"

namespace fusebench {
namespace {

/// For a plan that cannot be drawn with FX nodes: a node for each input and each step, which then runs just
/// that node.
Graph outlineOf(Plan& plan) {
    Graph graph{.hasLayouts = true};
    std::map<BufferId, NodeId> makers;
    for (int position = 0; position < count(plan.steps); ++position) {
        Step& step = plan.steps[position];
        Node node{.name = "step_" + std::to_string(position),
                  .target = step.kernel ? plan.kernels[*step.kernel].kind : step.name};
        for (const BufferId buffer : step.reads) {
            if (makers.emplace(buffer, count(graph.nodes)).second) {
                graph.nodes.push_back({.name = plan.buffers[buffer].name, .kind = NodeKind::Placeholder});
            }
            node.arguments.push_back({.kind = Term::Kind::Node,
                                      .integer = makers[buffer],
                                      .text = graph.nodes[makers[buffer]].name});
        }
        for (const BufferId buffer : step.writes) {
            makers[buffer] = count(graph.nodes);
        }
        step.nodes = {node.name};
        graph.nodes.push_back(std::move(node));
    }
    return graph;
}

} // namespace

std::optional<int> Document::firstStepOfKernel(int kernel) const {
    const auto& steps = plan().steps;
    const auto found =
        std::find_if(steps.begin(), steps.end(), [&](const Step& step) { return step.kernel == kernel; });
    return found == steps.end() ? std::nullopt : std::optional(static_cast<int>(found - steps.begin()));
}

Request requestFor(const Path& database, const GraphRecord& graph) {
    return {.database = database,
            .run = graph.run.label,
            .models = {literalPattern(graph.model)},
            .graphs = {literalPattern(graph.name)}};
}

std::optional<PlanRecord> ensureNativePlan(const Database& database, const GraphRecord& graph,
                                           const Job& job) {
    if (!currentPlan(database, graph.id, Origin::Native)) {
        try {
            compilePlans(requestFor(database.path(), graph), {}, job);
        } catch (const InputError& error) {
            job.warn(error.what());
        }
    }
    return currentPlan(database, graph.id, Origin::Native);
}

Document openDocument(const Path& database, const GraphRecord& graph, Origin origin, const Job& job) {
    const Database stored(database, Database::Access::Read);
    const auto inductors = currentPlan(stored, graph.id, Origin::Inductor);
    const auto native = graph.ops && (origin == Origin::Native || !inductors)
                            ? ensureNativePlan(stored, graph, job)
                            : std::nullopt;
    Document document{.report = reportOn(stored, graph, native ? native : inductors),
                      .hasInductorPlan = inductors.has_value()};
    Plan drawn = document.plan();
    const auto stage = graphOfPlan(stored, document.report);
    const bool placesKernels =
        drawn.kernels.empty() || std::any_of(drawn.steps.begin(), drawn.steps.end(), [](const Step& step) {
            return step.kernel && !step.nodes.empty();
        });
    document.graph = stage && placesKernels ? *stage : outlineOf(drawn);
    document.drawing = drawPlan(document.graph, drawn);
    document.findings = rankMissedFusions(document.plan());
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
