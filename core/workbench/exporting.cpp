#include "core/workbench/exporting.h"

#include "core/formats/csv.h"
#include "core/formats/json_table.h"
#include "core/support/text.h"

namespace fusebench {

void checkOutput(const Path& file, const Path& database) {
    if (std::error_code ignored; std::filesystem::equivalent(file, database, ignored)) {
        throw InputError(file.string(), 0, "this is the database; a table cannot be written over it");
    }
}

Exported exportTables(const Request& request, const ExportOptions& options) {
    if (options.all == !options.table.empty() || (options.all && !options.output)) {
        throw InputError("export takes a table (" + join(tableNames(), ", ") + "), or --all with -o DIR");
    }
    checkOutput(options.output.value_or(""), request.database);
    const auto reports =
        reportsOn(Database(request.database, Database::Access::Read), request, options.allPlans);
    const auto format = [&](const std::string& name) {
        const Table table = makeTable(name, reports, request.kernels);
        return options.json ? writeJson(table) : writeCsv(table);
    };
    const Path output = options.output.value_or("-");
    if (options.all) {
        makeFolders(output);
        for (const std::string& name : tableNames()) {
            writeFile(output / (name + (options.json ? ".json" : ".csv")), format(name));
        }
    } else if (output != "-") {
        writeFile(output, format(options.table));
    } else {
        return {format(options.table), !reports.empty()};
    }
    return {{}, !reports.empty()};
}

} // namespace fusebench
