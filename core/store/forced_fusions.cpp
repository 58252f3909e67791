#include "core/store/forced_fusions.h"

#include "core/store/sql.h"

namespace fusebench {

void replaceForcedFusions(Database& database, RowId run, const std::vector<ForcedFusion>& fusions) {
    database.transaction([&] {
        execute(database, "DELETE FROM forced_fusions WHERE run_id = ?", run);
        for (const ForcedFusion& f : fusions) {
            execute(database, "INSERT INTO forced_fusions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", run, f.graph,
                    f.first, f.second, f.rule, f.entry, f.status);
        }
    });
}

std::vector<ForcedFusion> listForcedFusions(const Database& database, RowId run) {
    Statement rows(
        database,
        "SELECT graph_id, m.name, g.name, first, second, rule, entry, status FROM forced_fusions f "
        "JOIN graphs g ON g.id = graph_id JOIN models m ON m.id = model_id WHERE f.run_id = ? ORDER BY f.id");
    rows.with(run);
    std::vector<ForcedFusion> fusions;
    for (ForcedFusion f;
         rows.next(f.graph, f.model, f.graphName, f.first, f.second, f.rule, f.entry, f.status);) {
        fusions.push_back(f);
    }
    return fusions;
}

} // namespace fusebench
