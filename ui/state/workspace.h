// What the window has open, and the ways to open something else. Each is a job over core/workbench.
#pragma once

#include "core/batch/tune_options.h"
#include "core/protocol/messages.h"
#include "core/tuning/worker_status.h"
#include "core/workbench/document.h"
#include "core/workbench/samples.h"
#include "ui/state/jobs.h"
#include "ui/state/selection.h"
#include "ui/state/strings.h"

#include <QTimer>

namespace fusebench {

struct Step;
struct Whereabouts;

/// The kind of every job that times something, since two at once would disturb each other.
inline constexpr const char* measuringJob = "measure";
/// Stands among the devices while a recording is open.
inline constexpr const char* replayDevice = "replay";

/// What the Tune button does.
struct TuneChoices {
    enum class Scope : std::uint8_t { Kernel, Graph, Model };

    Scope scope = Scope::Graph;
    std::vector<std::string> devices;
    Launcher launcher; ///< Its command is set only while it is chosen.
    CachePolicy cache = CachePolicy::Cold;
    std::optional<double> budgetSeconds;
    std::optional<int> top;
    TuneOptions options;                      ///< Those that the toolbar has no place for.
    std::map<std::string, std::string> typed; ///< For those, by flag.
    std::optional<bool> optimizeMemory;
    std::optional<std::string> python;

    bool replays() const { return !devices.empty() && devices[0] == replayDevice; }
};

/// A decision of the plan, with the calls where its parties ended up.
Focus focusOn(const Document& document, int decision);

/// What a command has to say, beyond a line.
struct Reply {
    QString title;
    QString text;
    std::vector<Table> tables;
};

class Workspace : public QObject {
    Q_OBJECT

public:
    using Finder = std::function<Focus(const Document&)>;

    explicit Workspace(Path database);

    const Path& database() const { return database_; }
    Jobs& jobs() { return jobs_; }
    Selection& selection() { return selection_; }
    TuneChoices& tuneChoices() { return tuneChoices_; }
    const std::vector<GraphRecord>& graphs() const { return graphs_; }
    const ListReply& devices() const { return devices_; }
    /// Null until a graph is open.
    std::shared_ptr<const Document> document() const { return document_; }
    /// Null until that of the open graph's model has been worked out.
    std::shared_ptr<const Step> step() const { return step_; }
    /// Set while the demo is open.
    const std::optional<Recording>& recording() const { return recording_; }
    /// Grows whenever one of our jobs may have changed the database.
    int revision() const { return revision_; }
    /// Names the open graph. It has no launcher; see measuringRequest().
    Request request() const;
    Request measuringRequest() const;

    std::optional<int> selectedKernel() const;
    void selectKernel(int kernel);
    void selectNode(const std::string& node, bool asLine = false);
    /// Back through the history if negative, or forward.
    void move(int places);

    /// Imports the request's paths and shows their first graph. With none, shows what the database holds.
    void open(Request request);
    void openPaths(const std::vector<Path>& paths) { open(Request{.paths = paths}); }
    /// With no path, the one that the window was started with.
    void useDatabase(const std::optional<Path>& database);
    void openDemo();
    /// Back to the user's database, since the demo's is thrown away. Nothing is open afterwards.
    void leaveDemo();
    /// With the plan of that origin, if it has one. With no page, that stays.
    void go(const GraphRecord& graph, Origin origin, const QString& page = {}, const Finder& find = {});
    /// To a place of the step, with the finding or the module of `about`. With no place, the open graph
    /// stays.
    void goToPlace(const std::optional<Whereabouts>& where, const QString& page = {}, Focus about = {});
    void show(const GraphRecord& graph);
    /// The plan that is shown, wherever a graph has both. A selected node stays so.
    void preferOrigin(Origin origin, const QString& page = {});
    /// Those of this host, and of these others, as in "ssh://node".
    void findDevices(const std::vector<std::string>& hosts = {});
    /// Of the latest tuning.
    const std::vector<WorkerStatus>& workers() const { return workers_; }
    void setWorkers(std::vector<WorkerStatus> workers);

    /// For a job that has imported those graphs: what it leaves for the UI thread.
    Jobs::Finish listGraphsAndShow(const Path& database, const std::vector<GraphRecord>& imported);
    /// The same, but an open graph stays open.
    Jobs::Finish listGraphsAndStay(const Path& database);
    /// For when a job has stored something: reads the open graph again, with the plan of `origin` if one is
    /// given.
    void reload(std::optional<Origin> origin = {}, const QString& page = {});
    /// Applies a live result to the open plan's kernel with this key, if it has one.
    void update(RowId run, const std::string& key, const std::function<void(KernelReport&)>& change);

Q_SIGNALS:
    void graphsChanged();
    void devicesChanged();
    void workersChanged();
    /// Another graph or plan is open, or none.
    void documentChanged();
    void stepChanged();
    /// The open plan has new trials or outcomes.
    void resultsChanged();
    /// A search has come to this kernel of the open plan.
    void tuningKernel(int kernel);
    /// Optimize has begun to fill the run with this label.
    void optimizing(const QString& run);
    void imported(const QStringList& paths);
    void finished(const QString& summary);
    void answered(const fusebench::Reply& answer);

private:
    void load(const GraphRecord& graph, const std::function<void(const std::shared_ptr<Document>&)>& then);
    void adopt(std::shared_ptr<Document> document, const QString& page, Focus focus, int places);
    void loadStep();
    void close(Path database);
    Finder sameNode() const;

    Path ownDatabase_;
    Path database_;
    std::unique_ptr<TemporaryFolder> demoFolder_;
    std::optional<Recording> recording_;
    Selection selection_;
    TuneChoices tuneChoices_;
    std::vector<GraphRecord> graphs_;
    ListReply devices_;
    std::vector<WorkerStatus> workers_;
    std::shared_ptr<Document> document_;
    std::shared_ptr<const Step> step_;
    std::tuple<RowId, Origin, int> stepIsOf_; ///< A model, an origin and a revision.
    std::optional<GraphRecord> wanted_;
    Origin origin_ = Origin::Inductor;
    int revision_ = 0;
    QTimer resultsTimer_;
    Jobs jobs_; ///< Last, so that its threads end before what they use.
};

} // namespace fusebench
