// The imported files themselves: each graph's dump, and what is attached to a model.
#pragma once

#include "core/inductor/dump.h"
#include "core/store/graphs.h"
#include "core/support/table.h"

#include <set>

namespace fusebench {

/// Its texts are read when they are asked for, so the database must outlive it.
Dump loadDump(const Database& database, const GraphRecord& graph);
void saveDumpParts(Database& database, RowId graph, const Dump& dump, const std::set<Part>& parts);

/// Before Inductor's passes, which is where the native compiler starts; or after them, if that is known.
enum class Stage : std::uint8_t { Readable, Planned };

/// Parsed from the stored texts. Nothing if there is no FX graph among them.
std::optional<Graph> loadGraph(const Database& database, const GraphRecord& graph,
                               Stage stage = Stage::Readable);

struct Attachment {
    std::string kind; ///< "kernel_module", "best_config", "timeline", or the name of a table.
    std::string file;
    std::string body;
};

/// Returns false if the model has it already. One that it only continues, as a table does to which
/// rows were added, is replaced.
bool saveAttachment(Database& database, RowId model, const Attachment& attachment);
/// Those of one kind or, with none, the tables.
std::vector<Attachment> listAttachments(const Database& database, RowId model,
                                        const std::optional<std::string>& kind);

/// Formats 1 and 2 stored what formats/secrets.h masks.
void maskStoredSecrets(Database& database);

/// A JSON list on each line: the columns, then the rows.
std::string encodeTable(const Table& table);
Table decodeTable(std::string_view body);

} // namespace fusebench
