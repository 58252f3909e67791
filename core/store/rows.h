// Rows of cells, into SQLite and out of it. Only the store's .cpp files include it.
#pragma once

#include "core/support/cells.h"
#include "core/support/job.h"

#include <SQLiteCpp/SQLiteCpp.h>

namespace fusebench {

void bindRow(SQLite::Statement& statement, const Row& cells);

/// Adds the rows that `fill` gives to its sink.
void fillTable(SQLite::Database& connection, const std::string& name, size_t columns,
               const std::function<void(const RowSink&)>& fill);

/// Throws Stopped if the job is.
void readRows(SQLite::Database& connection, SQLite::Statement& statement, const RowSink& sink,
              const Job& job);

} // namespace fusebench
