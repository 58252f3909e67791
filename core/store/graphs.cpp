#include "core/store/graphs.h"

#include "core/store/graph_json.h"
#include "core/store/sql.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// The graph as fx_graph_readable.py has it: before Inductor's passes.
constexpr const char* readableStage = "readable";

/// What a graph computes, without what depends on the file that it came from.
std::string essence(Graph graph, bool withLayouts) {
    graph.file.clear();
    graph.hasLayouts = false;
    graph.phase = Phase::Unknown;
    graph.hints = withLayouts ? graph.hints : Bindings();
    for (Node& node : graph.nodes) {
        node.line = 0;
        node.source.reset();
        if (node.tensor && !withLayouts) {
            node.tensor = {.dtype = node.tensor->dtype, .sizes = node.tensor->sizes};
        }
    }
    return graphToJson(graph);
}

RowId ensureModel(Database& database, const GraphRecord& record) {
    execute(database, "INSERT OR IGNORE INTO models (run_id, name) VALUES (?, ?)", record.run.id,
            record.model);
    return lookUp<RowId>(database, "SELECT id FROM models WHERE run_id = ? AND name = ?", record.run.id,
                         record.model)
        .value();
}

void writeStage(Database& database, RowId id, const Graph& graph) {
    execute(database, "INSERT OR REPLACE INTO graph_stages VALUES (?, ?, ?, ?)", id, readableStage,
            graph.opCount(), graphToJson(graph));
}

bool mergeInto(Database& database, const GraphRecord& record, const Graph& stored, const Graph& graph) {
    if (stored.knowsLayouts() || !graph.knowsLayouts()) {
        return false;
    }
    writeStage(database, record.id, graph);
    execute(database, "UPDATE graphs SET torch_version = ?, capture_gpu = ? WHERE id = ?",
            record.torchVersion, record.captureGpu, record.id);
    // Those plans assumed contiguous inputs.
    execute(database, "UPDATE plans SET is_current = 0 WHERE graph_id = ? AND origin = 'native'", record.id);
    return true;
}

} // namespace

bool isCopyName(const std::string& stored, const std::string& name) {
    return stored == name || stored.starts_with(name + "~");
}

bool isSameGraph(const Graph& a, const Graph& b) {
    const bool withLayouts = a.knowsLayouts() && b.knowsLayouts();
    return a.nodes.size() == b.nodes.size() && essence(a, withLayouts) == essence(b, withLayouts);
}

std::vector<RunRecord> listRuns(const Database& database) {
    std::vector<RunRecord> runs;
    Statement rows(database, "SELECT id, label, created_at FROM runs ORDER BY id");
    for (RunRecord run; rows.next(run.id, run.label, run.createdAt);) {
        runs.push_back(run);
    }
    return runs;
}

RunRecord ensureRun(Database& database, const std::optional<std::string>& label) {
    const auto runs = listRuns(database);
    const auto found = std::find_if(runs.rbegin(), runs.rend(),
                                    [&](const RunRecord& run) { return !label || run.label == label; });
    if (found != runs.rend()) {
        return *found;
    }
    RunRecord run{0, label.value_or("run-1"), timestamp()};
    run.id = insert(database, "INSERT INTO runs (label, created_at) VALUES (?, ?)", run.label, run.createdAt);
    return run;
}

std::vector<GraphRecord> listGraphs(const Database& database, const RunRecord& run) {
    Statement rows(database,
                   "SELECT g.id, m.name, g.name, phase, ops, torch_version, capture_gpu FROM graphs g "
                   "JOIN models m ON m.id = model_id LEFT JOIN graph_stages ON graph_id = g.id AND stage = ? "
                   "WHERE run_id = ? ORDER BY m.id, g.id");
    rows.with(readableStage, run.id);
    std::vector<GraphRecord> graphs;
    for (GraphRecord g{.run = run};
         rows.next(g.id, g.model, g.name, g.phase, g.ops, g.torchVersion, g.captureGpu);) {
        graphs.push_back(g);
    }
    return graphs;
}

bool saveGraph(Database& database, GraphRecord& record, const Graph& graph) {
    const RowId model = ensureModel(database, record);
    const std::string wanted = record.name;
    record.ops = graph.opCount();
    for (int copy = 2;
         const auto id = lookUp<RowId>(database, "SELECT id FROM graphs WHERE model_id = ? AND name = ?",
                                       model, record.name);
         ++copy) {
        if (const Graph stored = loadGraph(database, *id); isSameGraph(stored, graph)) {
            record.id = *id;
            return mergeInto(database, record, stored, graph);
        }
        record.name = fmt::format("{}~{}", wanted, copy);
    }
    record.id = insert(
        database,
        "INSERT INTO graphs (model_id, name, phase, torch_version, capture_gpu) VALUES (?, ?, ?, ?, ?)",
        model, record.name, record.phase, record.torchVersion, record.captureGpu);
    writeStage(database, record.id, graph);
    return true;
}

Graph loadGraph(const Database& database, RowId graph) {
    return graphFromJson(lookUp<std::string>(database,
                                             "SELECT body FROM graph_stages WHERE graph_id = ? AND stage = ?",
                                             graph, readableStage)
                             .value_or(""));
}

} // namespace fusebench
