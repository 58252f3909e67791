#include "core/tables/tables.h"

#include "core/support/text.h"
#include "core/tables/groupings.h"
#include "core/tables/model_tables.h"
#include "core/tables/plan_table.h"
#include "core/tables/step_tables.h"

namespace fusebench {
namespace {

const Columns<PlanReport> leading{
    {"model_name", Unit::None, "The script or folder", GET(it.graph.model)},
    {"graph", Unit::None, "As PyTorch named it", GET(it.graph.name)},
    {"origin", Unit::None, "`inductor` or `native`", GET_IF(it.hasPlan(), it.plan.origin)},
};

const Columns<PlanReport> trailing{
    {"run", Unit::None, "Its label", GET(it.graph.run.label)},
    {"torch_version", Unit::None, "That wrote the graph", GET(it.graph.torchVersion)},
    {"gpu", Unit::None, "On which it did", GET(it.graph.captureGpu)},
    {"plan", Unit::None, "Its id", GET_IF(it.hasPlan(), it.record.id)},
};

const Columns<PlanReport> modelColumn{leading.front()};
const Columns<PlanReport> runColumn{trailing.front()};

/// Of each graph, Inductor's plan if it is among them, since that is what ran.
std::vector<std::vector<PlanReport>> byModel(std::span<const PlanReport> reports) {
    std::map<RowId, std::map<RowId, const PlanReport*>> chosen;
    for (const PlanReport& report : reports) {
        const PlanReport*& own = chosen[report.graph.modelId][report.graph.id];
        const auto rank = [](const PlanReport& each) {
            return std::pair(each.record.isCurrent, each.plan.origin);
        };
        own = own == nullptr || rank(report) > rank(*own) ? &report : own;
    }
    std::vector<std::vector<PlanReport>> models;
    for (const auto& model : chosen) {
        auto& graphs = models.emplace_back();
        for (const auto& graph : model.second) {
            graphs.push_back(*graph.second);
        }
    }
    return models;
}

const std::vector<PlanTable>& planTables() {
    static const std::vector all{
        graphsTable(),  kernelsTable(),       trialsTable(),     decisionsTable(),     memoryTable(),
        callsTable(),   missedFusionsTable(), executionsTable(), verificationsTable(), whatIfsTable(),
        regionsTable(), countersTable(),      stallsTable()};
    return all;
}

std::vector<TableNote> allTables() {
    std::vector<TableNote> notes;
    std::ranges::transform(planTables(), std::back_inserter(notes), &PlanTable::note);
    notes.push_back(groupingsNote());
    for (TableNote& note : stepTables()) {
        note.heading = sideBySide({modelColumn.heading(), note.heading, runColumn.heading()});
        notes.push_back(std::move(note));
    }
    append(notes, modelTables());
    return notes;
}

std::string describeColumns(const Table& heading) {
    constexpr std::array units{"", "µs", "bytes", "GB/s", "share of 1", "share of 1", "ratio"};
    std::string text = "\n| Column | Unit | Meaning |\n|---|---|---|\n";
    for (const std::string& column : heading.columns) {
        const ColumnNote note = heading.noteOn(column);
        text += fmt::format("| `{}` | {} | {} |\n", column, units.at(static_cast<size_t>(note.unit)),
                            note.description);
    }
    return text;
}

} // namespace

std::vector<Cell> changeCells(const std::optional<Change>& change) {
    return change ? changeColumns().rowOf(*change) : Row(changeColumns().size());
}

Row trialRow(const PlanReport& report, const std::string& kernel, const Measured<Trial>& trial) {
    return leading.rowOf(report) + trialColumns().rowOf({kernel, trial}) + trailing.rowOf(report);
}

Table whatIfsOf(const PlanReport& report) {
    const PlanTable whatIfs = whatIfsTable();
    Table table = whatIfs.note.heading;
    whatIfs.addRows({.record = {.isCurrent = true}, .whatIfs = report.whatIfs}, {},
                    [&](const Row& cells) { table.rows.push_back(cells); });
    return table;
}

std::vector<std::string> tableNames() {
    std::vector<std::string> names;
    std::ranges::transform(allTables(), std::back_inserter(names), &TableNote::name);
    return names;
}

Table makeTable(std::string_view name, std::span<const PlanReport> reports,
                const std::vector<std::string>& kernels) {
    for (const PlanTable& definition : planTables()) {
        if (definition.note.name == name) {
            Table table = sideBySide({leading.heading(), definition.note.heading, trailing.heading()});
            for (const PlanReport& report : reports) {
                if (!report.graph.name.empty()) {
                    definition.addRows(report, kernels, [&](const Row& cells) {
                        table.rows.push_back(leading.rowOf(report) + cells + trailing.rowOf(report));
                    });
                }
            }
            return table;
        }
    }
    if (std::ranges::count(stepTables(), name, &TableNote::name) > 0) {
        std::vector<Summary> summaries;
        for (auto& model : byModel(reports)) {
            summaries.push_back(summarize(std::move(model)));
        }
        return tableOfSummaries(name, summaries);
    }
    for (const TableNote& note : modelTables()) {
        if (note.name == name) {
            return makeModelTable(note, reports);
        }
    }
    if (name != groupingsNote().name) {
        throwNoMatch("table", {std::string(name)}, tableNames());
    }
    return groupingsTable(reports);
}

Table tableOfSummaries(std::string_view name, std::span<const Summary> summaries) {
    Table table = sideBySide({modelColumn.heading(), stepTable(name, Summary()).table, runColumn.heading()});
    for (const Summary& summary : summaries) {
        const PlanReport& first = summary.reports->at(0);
        for (const Row& cells : stepTable(name, summary).table.rows) {
            table.rows.push_back(modelColumn.rowOf(first) + cells + runColumn.rowOf(first));
        }
    }
    return table;
}

std::string howToGet(std::string_view name) {
    const auto notes = allTables();
    const auto found = std::ranges::find(notes, name, &TableNote::name);
    return found != notes.end() ? found->howToGet : "";
}

std::string columnsPage() {
    std::string page = "# Columns\n\nLook up a column of a [table](tables.md) here. `fusebench "
                       "--print-columns` writes this page.\n\n"
                       "## Every table of plans\n\nThe first three begin it, and the others end it.\n" +
                       describeColumns(sideBySide({leading.heading(), trailing.heading()}));
    for (const TableNote& note : allTables()) {
        if (!note.heading.notes.empty()) {
            page += fmt::format("\n## {}\n\nA row for each {}.\n{}", note.name, note.subject,
                                describeColumns(note.heading));
        }
    }
    return page;
}

Table runsTable(const Database& database) {
    Table table = tableWith("run created_at torch_version gpu models graphs trials");
    for (const RunRecord& run : listRuns(database)) {
        const auto graphs = listGraphs(database, run);
        std::vector<std::string> models;
        std::vector<std::string> versions;
        std::vector<std::string> gpus;
        for (const GraphRecord& graph : graphs) {
            addOnce(models, graph.model);
            addOnce(versions, graph.torchVersion.value_or(""));
            addOnce(gpus, graph.captureGpu.value_or(""));
        }
        std::erase(versions, "");
        std::erase(gpus, "");
        table.rows.push_back(row(
            run.label, run.createdAt, join(versions, ", "), join(gpus, ", "), models.size(),
            std::count_if(graphs.begin(), graphs.end(), [](const GraphRecord& each) { return each.id != 0; }),
            countTrials(database, run.id)));
    }
    return table;
}

Table devicesTable(const std::vector<DeviceInfo>& devices) {
    Table table =
        tableWith("device model arch memory_bytes uuid toolchain used_bytes load processes throttled_by");
    for (const DeviceInfo& device : devices) {
        const bool isCpu = device.target.isCpu();
        table.rows.push_back(row(device.name, device.model, isCpu ? std::string() : device.target.arch,
                                 device.memoryBytes, isCpu ? std::string() : device.uuid, device.toolchain,
                                 device.state.usedBytes, device.state.load,
                                 join(device.state.processes, "; "), device.state.throttling));
    }
    return table;
}

} // namespace fusebench
