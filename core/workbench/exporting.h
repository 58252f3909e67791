// Writes tables out.
#pragma once

#include "core/store/query.h"
#include "core/tables/tables.h"

namespace fusebench {

struct ExportOptions {
    std::string table;
    bool all = false; ///< Every table, each into a file of its own in the folder `output`.
    bool allPlans = false;
    bool json = false; ///< In place of CSV.
    std::optional<Path> output;
};

/// Throws InputError if the file is the database.
void checkOutput(const Path& file, const Path& database);

/// Trials pass through one by one, so a million of them take little memory.
void forEachRow(const Request& request, const std::string& table, const Job& job, const RowSink& sink);

/// The rows that `produce` gives to its sink, as CSV or as a JSON list.
void writeRows(const std::vector<std::string>& columns, bool asJson,
               const std::function<void(const RowSink&)>& produce, const TextSink& write);

/// Without a file to write to, the table goes to `print`. Returns whether the request names any graph.
bool exportTables(const Request& request, const ExportOptions& options, const TextSink& print,
                  const Job& job);

} // namespace fusebench
