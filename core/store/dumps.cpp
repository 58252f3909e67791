#include "core/store/dumps.h"

#include "core/formats/trace/secrets.h"
#include "core/inductor/evidence.h"
#include "core/store/sql.h"
#include "core/support/hash.h"
#include "core/support/json.h"
#include "core/support/text.h"

#include <cmath>

namespace fusebench {

Dump loadDump(const Database& database, const GraphRecord& graph) {
    Dump dump{.name = graph.dumpName, .phase = graph.phase, .compileId = graph.compileId, .rank = graph.rank};
    Statement rows(database, "SELECT part, file FROM dump_parts WHERE graph_id = ?");
    rows.with(graph.id);
    std::string file;
    for (Part part{}; rows.next(part, file);) {
        dump.parts[part] = {
            file, [&database, id = graph.id, part] {
                return lookUp<std::string>(
                           database, "SELECT body FROM dump_parts WHERE graph_id = ? AND part = ?", id, part)
                    .value();
            }};
    }
    return dump;
}

std::optional<Graph> loadGraph(const Database& database, const GraphRecord& graph, Stage stage) {
    Dump dump = loadDump(database, graph);
    std::erase_if(dump.parts, [&](const auto& part) {
        return part.first == Part::IrBefore || part.first == Part::IrAfter ||
               part.first == Part::Provenance || part.first == Part::FusionLog ||
               (part.first == Part::Transformed && stage == Stage::Readable && dump.has(Part::Readable));
    });
    Evidence evidence = readEvidence(dump, Job()); // Its warnings were given when it was imported.
    return std::move(stage == Stage::Planned && evidence.transformed ? evidence.transformed
                                                                     : evidence.readable);
}

void saveDumpParts(Database& database, RowId graph, const Dump& dump, const std::set<Part>& parts) {
    for (const Part part : parts) {
        execute(database, "INSERT OR REPLACE INTO dump_parts VALUES (?, ?, ?, ?)", graph, part,
                dump.file(part), dump.text(part));
    }
}

bool saveAttachment(Database& database, RowId model, const Attachment& attachment) {
    // Two kernels can have equal best configs, and the folder tells whose each is.
    const std::string hash =
        sha256(attachment.body +
               (attachment.kind == "best_config" ? Path(attachment.file).filename().string() : ""));
    if (lookUp<RowId>(database,
                      "SELECT id FROM attachments WHERE model_id = ? AND kind = ? AND content_hash = ?",
                      model, attachment.kind, hash)) {
        return false;
    }
    execute(database,
            "DELETE FROM attachments WHERE model_id = ? AND kind = ? AND file = ? AND (kind = 'best_config' "
            "OR body = substr(?, 1, length(body)))",
            model, attachment.kind, attachment.file, attachment.body);
    execute(database, "INSERT INTO attachments VALUES (NULL, ?, ?, ?, ?, ?)", model, attachment.kind,
            attachment.file, hash, attachment.body);
    return true;
}

std::vector<Attachment> listAttachments(const Database& database, RowId model,
                                        const std::optional<std::string>& kind) {
    Statement rows(database,
                   "SELECT kind, file, body FROM attachments WHERE model_id = ?1 AND "
                   "(kind = ?2 OR (?2 IS NULL AND kind NOT IN ('kernel_module', 'best_config', 'timeline'))) "
                   "ORDER BY id");
    rows.with(model, kind);
    std::vector<Attachment> attachments;
    for (Attachment each; rows.next(each.kind, each.file, each.body);) {
        attachments.push_back(each);
    }
    return attachments;
}

void maskStoredSecrets(Database& database) {
    std::string body;
    Statement runnables(database, "SELECT graph_id, body FROM dump_parts WHERE part = 'runnable'");
    for (RowId graph = 0; runnables.next(graph, body);) {
        execute(database, "UPDATE dump_parts SET body = ? WHERE graph_id = ? AND part = 'runnable'",
                maskEnvironment(body), graph);
    }
    Statement events(database, "SELECT id, body FROM attachments WHERE kind = 'dynamo_events'");
    for (RowId id = 0; events.next(id, body);) {
        Table table = decodeTable(body);
        for (size_t row = 0; row < table.rows.size(); ++row) {
            const auto mask = toString(table.at(row, "kind")) == "recompile" ? maskGuards : maskVariables;
            for (const char* name : {"reason", "detail"}) {
                Cell& cell = table.rows[row].at(table.columnIndex(name));
                cell = cell == Cell() ? cell : mask(toString(cell));
            }
        }
        body = encodeTable(table);
        execute(database, "UPDATE OR REPLACE attachments SET body = ?, content_hash = ? WHERE id = ?", body,
                sha256(body), id);
    }
}

std::string encodeTable(const Table& table) {
    std::string body = dumpJson(table.columns) + "\n";
    for (const auto& cells : table.rows) {
        Json row = Json::array();
        for (const Cell& cell : cells) {
            if (const auto* real = std::get_if<double>(&cell)) {
                row.push_back(std::isfinite(*real) ? Json(*real)
                                                   : Json::array({toString(cell)})); // JSON has no infinity.
            } else if (const auto* integer = std::get_if<std::int64_t>(&cell)) {
                row.push_back(*integer);
            } else {
                row.push_back(std::holds_alternative<std::string>(cell) ? Json(toString(cell)) : Json());
            }
        }
        body += dumpJson(row) + "\n";
    }
    return body;
}

Table decodeTable(std::string_view body) {
    const auto lines = split(trim(body), '\n');
    Table table{Json::parse(lines[0]).get<std::vector<std::string>>(), {}};
    for (size_t line = 1; line < lines.size(); ++line) {
        auto& cells = table.rows.emplace_back();
        for (const Json& value : Json::parse(lines[line])) {
            if (value.is_number()) {
                cells.push_back(value.is_number_float() ? Cell(value.get<double>())
                                                        : Cell(value.get<std::int64_t>()));
            } else if (value.is_array()) {
                cells.emplace_back(parseReal(value.at(0).get<std::string>()).value());
            } else {
                cells.push_back(value.is_null() ? Cell() : Cell(value.get<std::string>()));
            }
        }
    }
    return table;
}

} // namespace fusebench
