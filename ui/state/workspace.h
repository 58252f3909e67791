// What the window has open, and the actions that change it. Each action is a job over core/workbench.
#pragma once

#include "core/protocol/messages.h"
#include "core/workbench/document.h"
#include "ui/state/jobs.h"
#include "ui/state/selection.h"

#include <QTimer>

namespace fusebench {

/// What the Tune button does.
struct TuneChoices {
    enum class Scope : std::uint8_t { Kernel, Graph, Model };

    Scope scope = Scope::Graph;
    std::vector<std::string> devices;
    CachePolicy cache = CachePolicy::Cold;
    std::optional<double> budgetSeconds;
    bool maxAutotune = false;
    bool baselineOnly = false;
    bool bitwise = false;
    bool fresh = false;
    std::optional<bool> optimizeMemory;
    std::optional<std::string> python;
};

class Workspace : public QObject {
    Q_OBJECT

public:
    explicit Workspace(Path database);

    const Path& database() const { return database_; }
    Jobs& jobs() { return jobs_; }
    Selection& selection() { return selection_; }
    TuneChoices& tuneChoices() { return tuneChoices_; }
    const std::vector<GraphRecord>& graphs() const { return graphs_; }
    const ListReply& devices() const { return devices_; }
    /// Null until a graph is open.
    const Document* document() const { return document_.get(); }
    std::optional<int> selectedKernel() const;
    void selectKernel(int kernel);
    void selectNode(const std::string& node);

    /// Imports the paths and shows their first graph. With none, shows what the database holds.
    void open(const std::vector<Path>& paths);
    void show(const GraphRecord& graph);
    /// The plan that is shown, wherever a graph has both.
    void preferOrigin(Origin origin);
    /// Runs the user's command, and opens what it dumped.
    void capture(const std::vector<std::string>& command, const Path& folder, bool memorySnapshot);
    void findDevices();
    void compile(const PlanInputs& inputs);
    void tune();
    /// Ends a tuning or a capture, and keeps what it has.
    void stop();
    bool canStop() const { return isTuning() || jobs_.isRunning("capture"); }
    bool isTuning() const { return jobs_.isRunning("tune"); }
    /// One table of the open graph's run into a file or, with no name, all of them into a folder.
    void exportTables(const std::optional<std::string>& table, const Path& target);

Q_SIGNALS:
    void graphsChanged();
    void devicesChanged();
    /// Another graph or plan is open.
    void documentChanged();
    /// The open plan has new trials or outcomes.
    void resultsChanged();
    /// A search has come to this kernel of the open plan.
    void tuningKernel(int kernel);
    void finished(const QString& summary);

private:
    Jobs::Finish listGraphsAndShow(const std::vector<GraphRecord>& imported);
    void adopt(std::shared_ptr<Document> document);
    /// Applies a live result to the open plan's kernel with this key, if it has one.
    void update(RowId run, const std::string& key, const std::function<void(KernelReport&)>& change);

    Path database_;
    Selection selection_;
    TuneChoices tuneChoices_;
    std::vector<GraphRecord> graphs_;
    ListReply devices_;
    std::shared_ptr<Document> document_;
    std::optional<GraphRecord> wanted_;
    Origin origin_ = Origin::Inductor;
    QTimer resultsTimer_;
    Jobs jobs_; ///< Last, so that its threads end before what they use.
};

} // namespace fusebench
