// Live bytes for each call, the buffers that hold them, and what was measured beside that.
#include "core/analysis/savings.h"
#include "core/plan/memory.h"
#include "core/support/text.h"
#include "ui/pages/memory_plots.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/state/step.h"
#include "ui/widgets/table_view.h"

#include <QEvent>
#include <fmt/core.h>

namespace fusebench {
namespace {

class MemoryPage : public Page {
public:
    explicit MemoryPage(Workspace& owner) : Page(owner, "memory", tr("what holds its memory peak")) {
        tabs_ =
            makeTabs({{"buffers", tr("Buffers"), makeColumn({{caption_, 0}, {buffers_, 1}})},
                      {"savings", tr("Reinplacing and reuse"), makeColumn({{savings_, 0}, {decisions_, 1}})},
                      {"tuning", tr("Tuning peak"), peaks_},
                      {"snapshot", tr("Snapshot's peak"), blocks_}});
        setContent(
            makeSplitter("memory rows", Qt::Vertical,
                         {{makeSplitter("memory plots", Qt::Horizontal, {{curve_, 62}, {snapshot_, 38}}), 1},
                          {tabs_, 1}}));
        connect(curve_, &Plot::picked, this, [this](qint64 buffer, double call) {
            workspace.selection().select(
                {.call = qRound(call),
                 .buffer = buffer < 0 ? std::nullopt : std::optional<BufferId>(buffer)});
        });
        connect(peaks_, &Plot::picked, this,
                [this](qint64 kernel) { workspace.selectKernel(static_cast<int>(kernel)); });
        connect(buffers_, &TableView::picked, this, [this](int row) {
            workspace.selection().select({.call = call_, .buffer = holdings_.at(row).buffer});
        });
        connect(decisions_, &TableView::picked, this,
                [this](int row) { workspace.selection().select(focusOn(document(), decisionIds_.at(row))); });
        connect(tabs_, &QTabWidget::currentChanged, this, [this] { isCurrent() ? showResults() : void(); });
    }

private:
    QString whyEmpty(const Document& shown) const override {
        return shown.plan().calls.empty() && importedTable(shown.report, "snapshot_timeline") == nullptr
                   ? tr("These files tell of no calls, and have no memory snapshot.") + describeGaps(shown)
                   : QString();
    }

    void changeEvent(QEvent* event) override {
        if (event->type() == QEvent::PaletteChange && isCurrent() && isVisible()) {
            showFocus();
        }
    }

    void showDocument() override {
        const PlanReport& report = document().report;
        showSnapshot();
        curve_->setVisible(!report.plan.calls.empty());
        const Table* blocks = importedTable(report, "snapshot_peak");
        blocks_->setTable(blocks != nullptr ? *blocks : Table());
        call_ = -1;
        hasSavings_ = false;
    }

    void showSnapshot() {
        step_ = workspace.step();
        const MemoryLevel* peak = step_ ? step_->summary.memory.peak() : nullptr;
        snapshot_->setData(
            snapshotPlot(document().report, peak != nullptr ? std::optional(peak->total()) : std::nullopt));
        snapshot_->setVisible(!snapshot_->plotData().series.empty());
    }

    void showResults() override {
        if (step_ != workspace.step()) {
            showSnapshot();
        }
        if (tabs_->currentIndex() == 2) {
            peaks_->setData(tuningPeakPlot(document().report));
        } else if (tabs_->currentIndex() == 1 && !std::exchange(hasSavings_, true)) {
            listSavings();
        }
    }

    void listSavings() {
        Table table = tableWith("kind verdict first second reason");
        decisionIds_.clear();
        for (int i = 0; const Decision& each : document().plan().decisions) {
            if (each.kind == Decision::Kind::Reinplace || each.kind == Decision::Kind::Reuse) {
                table.rows.push_back(row(each.kind, each.verdict, each.first, each.second, each.reason));
                decisionIds_.push_back(i);
            }
            ++i;
        }
        decisions_->mark(std::nullopt);
        decisions_->setTable(table);
        savings_->clear();
        prepare(
            "savings",
            [shown = sharedDocument()](const Job& /*job*/) {
                return describeSavings(shown->graph, shown->plan());
            },
            [this](const std::string& text) { savings_->setText(toQt(text)); });
    }

    void showFocus() override {
        const Plan& plan = document().plan();
        if (plan.calls.empty()) {
            caption_->setText(tr("These files tell of no calls."));
            buffers_->setTable({});
            return;
        }
        const auto live = liveBytes(plan);
        const auto peak = static_cast<int>(std::ranges::max_element(live) - live.begin());
        curve_->setData(
            stackPlot(sharedDocument(), focus().call, focus().buffer, palette().color(QPalette::Base)));
        if (const int call = focus().call.value_or(peak); std::exchange(call_, call) != call) {
            caption_->setText(toQt(fmt::format(
                "{}Call {}, {}: {} live.{}", call == peak ? "The peak. " : "", call, plan.calls[call].name,
                live[call] ? formatBytes(*live[call]) : "an unknown amount",
                call == peak || !live[peak]
                    ? ""
                    : fmt::format(" The peak is {}, at call {}.", formatBytes(*live[peak]), peak))));
            listBuffers();
        }
        const auto marked = std::ranges::find(holdings_, focus().buffer, &Holding::buffer);
        buffers_->mark(marked != holdings_.end() ? std::optional<int>(marked - holdings_.begin())
                                                 : std::nullopt);
    }

    void listBuffers() {
        const Plan& plan = document().plan();
        const auto name = [&](int call) { return fmt::format("{}: {}", call, plan.calls[call].name); };
        Table table = tableWith("buffer size_bytes role made_by needed_by");
        holdings_ = holdingsAt(plan, call_);
        for (const Holding& held : holdings_) {
            const Buffer& buffer = plan.buffers[held.buffer];
            const std::string needs =
                !held.users.empty()
                    ? name(held.users.back()) +
                          (held.users.size() > 1 ? fmt::format(" (+{})", held.users.size() - 1) : "")
                    : (held.nextWriter ? "nothing; kept for step " + std::to_string(*held.nextWriter)
                                       : (buffer.lastCall + 1 == count(plan.calls) &&
                                                  buffer.role != Buffer::Role::Intermediate
                                              ? "the caller"
                                              : "nothing"));
            table.rows.push_back(row(held.name, buffer.bytes, buffer.role,
                                     held.maker ? name(*held.maker) : "the caller", needs));
        }
        buffers_->setTable(table);
    }

    std::shared_ptr<const Step> step_; ///< Whose peak is drawn.
    int call_ = -1;
    bool hasSavings_ = false;
    std::vector<Holding> holdings_;
    std::vector<int> decisionIds_;
    Plot* curve_ = new Plot("memory plot", workspace);
    Plot* snapshot_ = new Plot("snapshot plot", workspace);
    Plot* peaks_ = new Plot("tuning peak plot", workspace);
    QLabel* caption_ = makeNote("memory caption");
    QLabel* savings_ = makeNote("savings");
    TableView* buffers_ = new TableView(
        "buffers", workspace,
        {"buffer size_bytes role made_by needed_by", "size_bytes", "made_by needed_by", "size_bytes"});
    TableView* decisions_ =
        new TableView("reuses", workspace, {"kind verdict first second reason", "", "reason"});
    TableView* blocks_ = new TableView(
        "snapshot blocks", workspace,
        {"size_bytes user_frame wrapper_frame event device", "size_bytes", "user_frame wrapper_frame",
         "size_bytes",
         tr("There is no snapshot. Capture can record one, and so can torch.cuda.memory._dump_snapshot().")});
    QTabWidget* tabs_ = nullptr;
};

} // namespace

QWidget* makeMemoryPage(Workspace& workspace) {
    return new MemoryPage(workspace);
}

} // namespace fusebench
