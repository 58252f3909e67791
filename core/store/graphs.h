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

/// A graph without its nodes.
struct GraphRecord {
    RowId id = 0;
    RunRecord run;
    std::string model;
    std::string name;
    Phase phase = Phase::Unknown;
    std::optional<int> ops;
    std::optional<std::string> torchVersion;
    std::optional<std::string> captureGpu;

    /// "model/graph", for messages.
    std::string title() const { return model == name ? name : model + "/" + name; }
};

/// In the order in which they were imported.
std::vector<GraphRecord> listGraphs(const Database& database, const RunRecord& run);

/// Stores the graph in the record's run and model, and fills in the id. A graph that is there
/// already is not stored again, but gains any layouts that it lacked. Another graph with the same
/// name is kept, and this one is renamed. Returns whether anything changed.
bool saveGraph(Database& database, GraphRecord& record, const Graph& graph);

Graph loadGraph(const Database& database, RowId graph);

/// Whether `stored` is `name`, or what saveGraph() makes of it when it is taken: "name~2".
bool isCopyName(const std::string& stored, const std::string& name);

/// Whether they have the same nodes and outputs, and agree on the layouts and hints that both know.
bool isSameGraph(const Graph& a, const Graph& b);

} // namespace fusebench
