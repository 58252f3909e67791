#include "core/workbench/exporting.h"

#include "core/formats/output/csv.h"
#include "core/formats/output/json_table.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

/// The plans of a request, with no more of their trials than describe their kernels.
class Tables {
public:
    Tables(const Request& request, bool allPlans)
        : request_(request), database_(request.database, Database::Access::Read),
          reports_(reportsOn(database_, request, allPlans, 1)) {}

    bool hasGraphs() const { return !reports_.empty(); }

    void forEachRow(const std::string& table, const Job& job, const RowSink& sink) const {
        if (table != "trials") {
            std::ranges::for_each(makeTable(table, reports_, request_.kernels).rows, sink);
            return;
        }
        for (const PlanReport& report : reports_) {
            for (const Kernel& kernel : report.plan.kernels) {
                if (matchesAny(request_.kernels, kernel.name)) {
                    forEachTrial(
                        database_, {kernel.key(), report.graph.run.id}, [&](const Measured<Trial>& trial) {
                            job.stopped() ? throw Stopped() : sink(trialRow(report, kernel.name, trial));
                        });
                }
            }
        }
    }

private:
    const Request& request_;
    Database database_;
    std::vector<PlanReport> reports_;
};

} // namespace

void checkOutput(const Path& file, const Path& database) {
    if (std::error_code ignored; std::filesystem::equivalent(file, database, ignored)) {
        throw InputError(file.string(), 0, "this is the database; a table cannot be written over it");
    }
}

void forEachRow(const Request& request, const std::string& table, const Job& job, const RowSink& sink) {
    Tables(request, false).forEachRow(table, job, sink);
}

void writeRows(const std::vector<std::string>& columns, bool asJson,
               const std::function<void(const RowSink&)>& produce, const TextSink& write) {
    if (!asJson) {
        write(writeCsv(Table{columns}));
        produce([&](const auto& cells) { write(writeCsvLine(cells)); });
        return;
    }
    bool isFirst = true;
    produce([&](const auto& cells) {
        write(std::exchange(isFirst, false) ? "[\n" : ",\n");
        write(writeJsonRow(columns, cells));
    });
    write(isFirst ? "[]\n" : "\n]\n");
}

bool exportTables(const Request& request, const ExportOptions& options, const TextSink& print,
                  const Job& job) {
    if (options.all == !options.table.empty() || (options.all && !options.output)) {
        throw InputError("export takes a table (" + join(tableNames(), ", ") + "), or --all with -o DIR");
    }
    checkOutput(options.output.value_or(""), request.database);
    const Tables tables(request, options.allPlans);
    const auto writeTable = [&](const std::string& name, const TextSink& write) {
        const Table blank = makeTable(name, {});
        writeRows(
            blank.columns, options.json, [&](const RowSink& sink) { tables.forEachRow(name, job, sink); },
            write);
    };
    const auto save = [&](const std::string& name, const Path& file) {
        writeFile(file, [&](const TextSink& write) { writeTable(name, write); });
    };
    const Path output = options.output.value_or("-");
    if (options.all) {
        makeFolders(output);
        for (const std::string& name : tableNames()) {
            save(name, output / (name + (options.json ? ".json" : ".csv")));
        }
    } else if (output != "-") {
        save(options.table, output);
    } else {
        writeTable(options.table, print);
    }
    return tables.hasGraphs();
}

} // namespace fusebench
