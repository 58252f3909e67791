#include "core/store/graphs.h"

#include "core/store/sql.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {

std::vector<RunRecord> listRuns(const Database& database) {
    std::vector<RunRecord> runs;
    Statement rows(database, "SELECT id, label, created_at FROM runs ORDER BY id");
    for (RunRecord run; rows.next(run.id, run.label, run.createdAt);) {
        runs.push_back(run);
    }
    return runs;
}

std::string newRunLabel(const Database& database) {
    const auto runs = listRuns(database);
    for (size_t number = runs.size() + 1;; ++number) {
        if (std::string label = fmt::format("run-{}", number);
            std::ranges::count(runs, label, &RunRecord::label) == 0) {
            return label;
        }
    }
}

void deleteRun(Database& database, const RunRecord& run) {
    database.transaction([&] {
        execute(database, "CREATE TEMP TABLE doomed (id INTEGER)");
        execute(database, "INSERT INTO doomed VALUES (?)", run.id);
        database.connection().exec(std::string(resource("sql/delete_run.sql")));
    });
    database.compact();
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
    Statement rows(database, "SELECT g.id, m.id, m.name, g.name, dump_name, phase, ops, torch_version, "
                             "capture_gpu, compile_id, rank "
                             "FROM models m LEFT JOIN graphs g ON m.id = model_id "
                             "WHERE run_id "
                             "= ? ORDER BY m.id, g.id");
    rows.with(run.id);
    std::vector<GraphRecord> graphs;
    for (GraphRecord g{.run = run}; rows.next(g.id, g.modelId, g.model, g.name, g.dumpName, g.phase, g.ops,
                                              g.torchVersion, g.captureGpu, g.compileId, g.rank);) {
        graphs.push_back(g);
    }
    return graphs;
}

RowId ensureModel(Database& database, const RunRecord& run, const std::string& name) {
    execute(database, "INSERT OR IGNORE INTO models (run_id, name) VALUES (?, ?)", run.id, name);
    return lookUp<RowId>(database, "SELECT id FROM models WHERE run_id = ? AND name = ?", run.id, name)
        .value();
}

void saveGraphRecord(Database& database, GraphRecord& g) {
    const std::string wanted = g.name;
    Statement rival(database, "SELECT 1 FROM graphs WHERE model_id = ? AND name = ? AND id != ?");
    for (int copy = 2; rival.with(g.modelId, g.name, g.id).next(); ++copy) {
        g.name = fmt::format("{}~{}", wanted, copy);
    }
    if (g.id == 0) {
        g.id = insert(database, "INSERT INTO graphs (model_id, name, phase, dump_name) VALUES (?, ?, '', '')",
                      g.modelId, g.name);
    }
    execute(
        database,
        "UPDATE graphs SET (name, dump_name, phase, ops, torch_version, capture_gpu, compile_id, rank) = (?, "
        "?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
        g.name, g.dumpName, g.phase, g.ops, g.torchVersion, g.captureGpu, g.compileId, g.rank, g.id);
}

void deleteGraph(Database& database, RowId graph) {
    execute(database, "DELETE FROM graphs WHERE id = ?", graph);
}

} // namespace fusebench
