// Writes tables out.
#pragma once

#include "core/workbench/tables.h"

namespace fusebench {

struct ExportOptions {
    std::string table;
    bool all = false; ///< Every table, each into a file of its own in the folder `output`.
    bool allPlans = false;
    bool json = false; ///< In place of CSV.
    std::optional<Path> output;
};

struct Exported {
    std::string text; ///< The table, if there was no file to write it to.
    bool hasGraphs = false;
};

/// Throws InputError if the file is the database.
void checkOutput(const Path& file, const Path& database);

Exported exportTables(const Request& request, const ExportOptions& options);

} // namespace fusebench
