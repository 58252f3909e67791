// Runs a user's SQL, which can read and do nothing else.
#pragma once

#include "core/store/sheet.h"
#include "core/support/files.h"

namespace fusebench {

/// A table that is filled only if the query reads it.
struct OfferedTable {
    std::string name;
    std::vector<std::string> columns;
    std::function<void(const RowSink&)> fill;
};

/// One SELECT over the offered tables and, as `store.NAME`, those of the database. Throws InputError for any
/// other statement, or a faulty one; and Stopped if the job is.
Sheet runQuery(const Path& database, const std::string& sql, const std::vector<OfferedTable>& tables,
               const Job& job);

} // namespace fusebench
