// Tables at any length, and SQL over them.
#pragma once

#include "core/catalog/request.h"
#include "core/store/sheet.h"

namespace fusebench {

/// As `export` has it. Trials pass through, so a million of them take little memory.
Sheet loadSheet(const Request& request, const std::string& table, const Job& job);

/// One SELECT over the request's tables, by the names and columns that `export` gives them. The database's
/// own are `store.NAME`. Nothing can be changed. Throws InputError for a faulty query.
Sheet querySheet(const Request& request, const std::string& sql, const Job& job);

/// Those rows and columns, as CSV with that separator.
void writeShown(const Sheet& sheet, const std::vector<std::uint32_t>& rows,
                const std::vector<size_t>& columns, char separator, const TextSink& write, const Job& job);

} // namespace fusebench
