// The what-ifs that were tried on a graph, as the tables that told of them.
#pragma once

#include "core/store/database.h"
#include "core/support/table.h"

namespace fusebench {

struct StoredWhatIf {
    Table totals; ///< One row.
    Table changedCalls;
    std::string createdAt;
};

/// An equal one is replaced.
void saveWhatIf(Database& database, RowId graph, const Table& totals, const Table& changedCalls);
/// Oldest first.
std::vector<StoredWhatIf> listWhatIfs(const Database& database, RowId graph);

} // namespace fusebench
