// Runs, the models in them, and their graphs.
#pragma once

#include "core/graph/graph.h"
#include "core/store/database.h"

namespace fusebench {

struct RunRecord {
    RowId id = 0;
    std::string label;
    std::string createdAt;
};

/// Oldest first.
std::vector<RunRecord> listRuns(const Database& database);

/// The run with this label, made if it is new. With no label it is the latest, or a first one.
RunRecord ensureRun(Database& database, const std::optional<std::string>& label);

/// A graph without its nodes. With an id of 0 and no name, it stands for a model that has only attachments.
struct GraphRecord {
    RowId id = 0;
    RunRecord run;
    RowId modelId = 0;
    std::string model;
    std::string name;
    std::string dumpName;
    Phase phase = Phase::Unknown;
    std::optional<int> ops; ///< Unknown if there is no FX graph.
    std::optional<std::string> torchVersion;
    std::optional<std::string> captureGpu;
    std::optional<std::string> compileId;
    std::optional<int> rank;

    /// "model/graph", for messages.
    std::string title() const { return model == name || name.empty() ? model : model + "/" + name; }
};

/// In the order in which they were imported.
std::vector<GraphRecord> listGraphs(const Database& database, const RunRecord& run);

RowId ensureModel(Database& database, const RunRecord& run, const std::string& name);

/// Inserts it, or updates it if it has an id. A name that another graph has becomes "name~2".
void saveGraphRecord(Database& database, GraphRecord& record);
void deleteGraph(Database& database, RowId graph);

/// "run-3", which no run has yet.
std::string newRunLabel(const Database& database);
/// Leaves nothing of it in the file. Trials that another run has used too stay.
void deleteRun(Database& database, const RunRecord& run);

} // namespace fusebench
