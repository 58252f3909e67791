#include "core/store/what_ifs.h"

#include "core/store/dumps.h"
#include "core/store/sql.h"
#include "core/support/text.h"

namespace fusebench {

void saveWhatIf(Database& database, RowId graph, const Table& totals, const Table& changedCalls) {
    execute(database, "INSERT OR REPLACE INTO what_ifs VALUES (NULL, ?, ?, ?, ?)", graph, encodeTable(totals),
            encodeTable(changedCalls), timestamp());
}

std::vector<StoredWhatIf> listWhatIfs(const Database& database, RowId graph) {
    Statement rows(database,
                   "SELECT totals, changed_steps, created_at FROM what_ifs WHERE graph_id = ? ORDER BY id");
    rows.with(graph);
    std::vector<StoredWhatIf> whatIfs;
    for (std::string totals, calls, createdAt; rows.next(totals, calls, createdAt);) {
        whatIfs.push_back({decodeTable(totals), decodeTable(calls), createdAt});
    }
    return whatIfs;
}

} // namespace fusebench
