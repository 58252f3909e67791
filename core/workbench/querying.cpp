#include "core/workbench/querying.h"

#include "core/formats/output/csv.h"
#include "core/store/query.h"
#include "core/tables/tables.h"
#include "core/workbench/exporting.h"

namespace fusebench {

Sheet loadSheet(const Request& request, const std::string& table, const Job& job) {
    return Sheet(makeTable(table, {}), [&](const RowSink& sink) { forEachRow(request, table, job, sink); });
}

Sheet querySheet(const Request& request, const std::string& sql, const Job& job) {
    findRun(Database(request.database, Database::Access::Read),
            request); // It refuses a file that is not ours.
    std::vector<OfferedTable> tables;
    for (const std::string& name : tableNames()) {
        tables.push_back({name, makeTable(name, std::span<const PlanReport>()).columns,
                          [&, name](const RowSink& sink) { forEachRow(request, name, job, sink); }});
    }
    return runQuery(request.database, sql, tables, job);
}

void writeShown(const Sheet& sheet, const std::vector<std::uint32_t>& rows,
                const std::vector<size_t>& columns, char separator, const TextSink& write, const Job& job) {
    const auto lineOf = [&](const Row& all) {
        Row shown;
        std::ranges::transform(columns, std::back_inserter(shown),
                               [&](size_t column) { return all[column]; });
        return writeCsvLine(shown, separator);
    };
    write(lineOf({sheet.columns().begin(), sheet.columns().end()}));
    for (const std::uint32_t position : rows) {
        job.stopped() ? throw Stopped() : write(lineOf(sheet.row(position)));
    }
}

} // namespace fusebench
