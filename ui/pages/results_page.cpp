// What Optimize measured: the step before and after, and each region as its search goes on.
#include "core/workbench/optimizing.h"
#include "core/workbench/region_board.h"
#include "ui/pages/board.h"
#include "ui/pages/pages.h"
#include "ui/widgets/parts.h"

namespace fusebench {
namespace {

class ResultsPage : public QWidget {
public:
    explicit ResultsPage(Workspace& workspace) : workspace_(workspace) {
        setObjectName("results page");
        auto* layout = new QVBoxLayout(this);
        layout->setContentsMargins(6, 6, 6, 4);
        layout->addWidget(board_);
        constexpr int refreshMilliseconds = 1000;
        ticks_.setInterval(refreshMilliseconds);
        connect(&ticks_, &QTimer::timeout, this, &ResultsPage::tick);
        connect(&workspace, &Workspace::optimizing, this, [this](const QString& run) {
            run_ = run.toStdString();
            ticks_.start();
            fill({}, {});
        });
        connect(&workspace, &Workspace::graphsChanged, this, &ResultsPage::read);
        connect(&workspace.jobs(), &Jobs::changed, this, [this] {
            if (ticks_.isActive() && !workspace_.jobs().isRunning(measuringJob)) {
                ticks_.stop();
                QMetaObject::invokeMethod(this, &ResultsPage::read, Qt::QueuedConnection);
            }
        });
        connect(regions_, &TableView::opened, this, &ResultsPage::openSearch);
    }

protected:
    void showEvent(QShowEvent* /*event*/) override { read(); }

private:
    void tick() {
        if (!workspace_.jobs().isRunning("view results")) {
            read();
        }
    }

    /// The run that was last optimized here, or else the latest that was.
    void read() {
        if (!isVisible()) {
            return;
        }
        workspace_.jobs().start(
            "view results",
            [this, path = workspace_.database(), label = run_](const Job& /*job*/) -> Jobs::Finish {
                const Database database(path, Database::Access::Read);
                const auto runs = listRuns(database);
                const auto run = std::find_if(runs.rbegin(), runs.rend(), [&](const RunRecord& each) {
                    return label.empty() ? !optimizedStepOf(database, each).rows.empty()
                                         : each.label == label;
                });
                const bool isThere = run != runs.rend();
                return [this, step = isThere ? optimizedStepOf(database, *run) : Table(),
                        regions = isThere ? regionBoardOf(database, *run) : Table(),
                        shown = isThere ? run->label : ""] {
                    shownRun_ = shown;
                    fill(step, regions);
                };
            });
    }

    void fill(const Table& step, const Table& regions) {
        regions_->setTable(table_ = regions);
        if (step.rows.empty()) {
            board_->showNotice(
                ticks_.isActive()
                    ? tr("Timing your step…")
                    : tr("Press Optimize to time your script's step with and without the backend."));
            return;
        }
        const auto sideOf = [&](const std::string& title, const std::string& side) {
            return BoardSide{title, step.at(0, side + "_us"), step.at(0, side + "_low_us"),
                             step.at(0, side + "_high_us"), step.at(0, side + "_peak_bytes")};
        };
        const std::string setting = toString(step.at(0, "setting"));
        board_->showStep(tr("A step on %1").arg(toQt(toString(step.at(0, "device_model")))),
                         sideOf("torch.compile", "before"),
                         sideOf("with " + (setting.empty() ? "Fusebench" : setting), "after"),
                         toString(step.at(0, "verdict")));
    }

    void openSearch(int row) {
        for (const GraphRecord& graph : workspace_.graphs()) {
            if (graph.name == toString(table_.at(row, "region")) && graph.run.label == shownRun_) {
                return workspace_.go(graph, Origin::Native, "tuning");
            }
        }
    }

    Workspace& workspace_;
    std::string run_;
    std::string shownRun_;
    Table table_;
    QTimer ticks_;
    TableView* regions_ = new TableView("board", workspace_,
                                        {.columns = "what saved_us untuned_estimate_us inductor_us native_us "
                                                    "state repeats phase trials spill_bytes reason",
                                         .bars = "untuned_estimate_us inductor_us native_us",
                                         .stretched = "reason",
                                         .sortedBy = "saved_us",
                                         .barsShareAScale = true});
    Board* board_ = new Board("results", workspace_, regions_);
};

} // namespace

QWidget* makeResultsPage(Workspace& workspace) {
    return new ResultsPage(workspace);
}

} // namespace fusebench
