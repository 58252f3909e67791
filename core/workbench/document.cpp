#include "core/workbench/document.h"

#include "core/support/containers.h"
#include "core/workbench/compiling.h"

namespace fusebench {
namespace {

/// For a plan that cannot be drawn with FX nodes: a node for each input and each call, which then runs just
/// that node.
Graph outlineOf(Plan& plan) {
    Graph graph{.hasLayouts = true};
    std::map<BufferId, NodeId> makers;
    for (int position = 0; position < count(plan.calls); ++position) {
        Call& call = plan.calls[position];
        Node node{.name = "step_" + std::to_string(position),
                  .target = call.kernel ? plan.kernels[*call.kernel].kind : call.name};
        for (const BufferId buffer : call.reads) {
            if (makers.emplace(buffer, count(graph.nodes)).second) {
                graph.nodes.push_back({.name = plan.buffers[buffer].name, .kind = NodeKind::Placeholder});
            }
            node.arguments.push_back({.kind = Term::Kind::Node,
                                      .integer = makers[buffer],
                                      .text = graph.nodes[makers[buffer]].name});
        }
        for (const BufferId buffer : call.writes) {
            makers[buffer] = count(graph.nodes);
        }
        call.nodes = {node.name};
        graph.nodes.push_back(std::move(node));
    }
    return graph;
}

/// Nearly every edge to a library call is a refusal, so of those only the missed fusions are marked.
std::set<CallPair> refusalsOf(const Plan& plan) {
    std::set<CallPair> pairs;
    for (const MissedFusion& missed : Traffic(plan).missedFusions()) {
        pairs.emplace(missed.first, missed.second);
    }
    for (const Decision& each : plan.decisions) {
        if (each.isAboutFusing() && each.verdict == Decision::Verdict::Refused && each.firstCall &&
            each.secondCall && each.firstCall != each.secondCall && plan.calls[*each.firstCall].kernel &&
            plan.calls[*each.secondCall].kernel) {
            pairs.insert(std::minmax(*each.firstCall, *each.secondCall));
        }
    }
    return pairs;
}

} // namespace

std::optional<std::string> Document::nodeFor(int call, std::optional<int> other) const {
    const auto& nodes = plan().calls.at(call).nodes;
    const auto found = std::find_if(nodes.rbegin(), nodes.rend(), [&](const std::string& name) {
        const auto node = graph.find(name);
        return node && !graph.nodes[*node].isView() &&
               !(other && contains(plan().calls.at(*other).nodes, name));
    });
    return found == nodes.rend() ? std::nullopt : std::optional(*found);
}

std::optional<NodePair> Document::splitAt(int call, const std::string& node) const {
    std::vector<NodeId> aliases;
    for (const std::string& name :
         plan().calls.at(call).kernel ? plan().calls[call].nodes : std::vector<std::string>()) {
        const auto id = graph.find(name);
        const auto inputs = id ? graph.nodes[*id].inputs() : std::vector<NodeId>();
        const bool uses = std::ranges::find_first_of(inputs, aliases) != inputs.end();
        if (id && (name == node || (uses && graph.nodes[*id].isView()))) {
            aliases.push_back(*id);
        } else if (uses) {
            return NodePair{node, name};
        }
    }
    return std::nullopt;
}

std::optional<int> Document::firstCallOfKernel(int kernel) const {
    const auto& calls = plan().calls;
    const auto found =
        std::find_if(calls.begin(), calls.end(), [&](const Call& call) { return call.kernel == kernel; });
    return found == calls.end() ? std::nullopt : std::optional(static_cast<int>(found - calls.begin()));
}

std::optional<int> Document::firstCallNamed(const std::string& name) const {
    const auto found = std::ranges::find(plan().calls, name, &Call::name);
    return found == plan().calls.end() ? std::nullopt : std::optional<int>(found - plan().calls.begin());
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

std::optional<PlanRecord> preferredPlan(const Database& database, const GraphRecord& graph, Origin origin,
                                        const Job& job) {
    const auto inductors = currentPlan(database, graph.id, Origin::Inductor);
    const auto native = graph.ops && (origin == Origin::Native || !inductors)
                            ? ensureNativePlan(database, graph, job)
                            : std::nullopt;
    return native ? native : inductors;
}

Document openDocument(const Path& database, const GraphRecord& graph, Origin origin, const Job& job) {
    const Database stored(database, Database::Access::Read);
    Document document{.report = reportOn(stored, graph, preferredPlan(stored, graph, origin, job), nullptr,
                                         trialsInDocument),
                      .hasInductorPlan = currentPlan(stored, graph.id, Origin::Inductor).has_value()};
    const Plan& plan = document.plan();
    auto stage = document.report.loadGraph();
    const bool placesKernels = plan.kernels.empty() || std::ranges::any_of(plan.calls, [](const Call& call) {
                                   return call.kernel && !call.nodes.empty();
                               });
    document.graph = stage && placesKernels ? std::move(*stage) : outlineOf(document.outline.emplace(plan));
    DrawingOptions& options =
        document.drawingOptions = {.layers = findLayers(document.graph), .refused = refusalsOf(plan)};
    constexpr int mostOpsUnfolded = 150;
    for (int layer = 0; layer < count(options.layers) && document.graph.opCount() <= mostOpsUnfolded;
         ++layer) {
        options.open.insert(layer);
    }
    document.drawing = std::make_shared<PlanDrawing>(drawPlan(document.graph, document.drawnPlan(), options));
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
