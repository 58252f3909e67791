// The open graph's whole model: its step, what to change, and where its time and its memory go.
#include "core/support/text.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/pages/step_views.h"

#include <QStackedWidget>

namespace fusebench {
namespace {

class SummaryPage : public Page {
public:
    explicit SummaryPage(Workspace& owner) : Page(owner, "summary", tr("where its time goes")) {
        QFont large = headline_->font();
        large.setPointSizeF(large.pointSizeF() * 1.2);
        large.setBold(true);
        headline_->setFont(large);
        const auto add = [&](const char* name, const char* table, TableView::Look look) {
            return tables_.emplace_back(new StepTableView(name, table, workspace, std::move(look)));
        };
        findings_ =
            add("findings", "findings", {"subject share gain_us gain_bytes source", "share", "subject"});
        QWidget* parts = makeTabs(
            {{"modules", tr("Modules"),
              add("modules", "modules",
                  {"module phase share time_us bytes_moved launches saved_bytes source", "share", "module"})},
             {"calls", tr("By kernel"),
              add("costliest", "kernels",
                  {"what shape phase share time_us bytes_moved calls tflop_s of_limit module", "share",
                   "what module"})},
             {"lines", tr("By line"),
              add("lines", "source_lines",
                  {"source phase share time_us bytes_moved launches module", "share", "source module"})},
             {"kinds", tr("By kind"),
              add("kinds", "kinds", {"kind share time_us bytes_moved calls", "share", "kind"})},
             {"idle", tr("Idle time"),
              add("idle", "idle",
                  {"cause share time_us subject source", "share", "subject", "",
                   tr("Capture takes a profile, which tells why the GPU waits.")})},
             {"peak", tr("Peak"),
              makeColumn(
                  {{peakLine_, 0},
                   {makeRow({{add("owners", "memory_owners",
                                  {"owner total_bytes module shape source", "total_bytes", "module"}),
                              3},
                             {add("peak", "peak",
                                  {"made_by share total_bytes buffers each_bytes", "share", "made_by"}),
                              2}}),
                    1}})}});
        setContent(makeColumn(
            {{headline_, 0},
             {basis_, 0},
             {timeline_, 0},
             {makeSplitter(
                  "summary parts", Qt::Vertical,
                  {{makeColumn({{makeHeading(tr("What to change")), 0}, {findings_, 1}}), 40}, {parts, 60}}),
              1}}));
        connect(timeline_, &TimelineView::rangeChosen, this,
                [this](double from, double to) { to > from ? timeline_->showRange(from, to) : void(); });
    }

private:
    QString whyEmpty(const Document& shown) const override {
        const bool hasProfile = std::ranges::count(*shown.report.imported, "steps", &ImportedTable::name) > 0;
        return shown.report.graph.id == 0 && !hasProfile
                   ? tr("These files tell of no graph.") + describeGaps(shown)
                   : QString();
    }

    void showResults() override {
        timeline_->showStep();
        if (std::exchange(step_, workspace.step()) == step_ && step_) {
            return;
        }
        const Summary blank{.model = document().report.graph.model, .headline = "Reading…"};
        const Summary& summary = step_ ? step_->summary : blank;
        headline_->setText(toQt(summary.model + ": " + summary.headline));
        basis_->setText(toQt(replaceAll(join(summary.notes, " "), "`capture`", "Capture") +
                             (step_ && !step_->fitted ? step_->describeSlowing() : "")));
        peakLine_->setText(toQt(join(summary.peak.sentences, " ")));
        timeline_->setVisible(step_ && step_->lanes.length > 0);
        for (StepTableView* table : tables_) {
            table->fill(step_.get());
        }
        findings_->setWhenEmpty(step_ ? tr("Nothing stands out. Tuning on a GPU also shows spills, faster "
                                           "configs, and kernels far from the copy rate.")
                                      : QString());
    }

    void showFocus() override {
        timeline_->showFocus();
        findings_->mark(focus().finding);
    }

    std::shared_ptr<const Step> step_;
    QLabel* headline_ = makeNote("headline");
    QLabel* basis_ = makeNote("basis");
    QLabel* peakLine_ = makeNote("peak line");
    StepTimeline* timeline_ = new StepTimeline("short timeline", workspace, true);
    StepTableView* findings_ = nullptr;
    std::vector<StepTableView*> tables_;
};

} // namespace

QWidget* makeSummaryPage(Workspace& workspace) {
    auto* stack = new QStackedWidget;
    stack->addWidget(makeWelcome(workspace));
    stack->addWidget(new SummaryPage(workspace));
    QObject::connect(&workspace, &Workspace::documentChanged, stack,
                     [stack, &workspace] { stack->setCurrentIndex(workspace.document() ? 1 : 0); });
    return stack;
}

} // namespace fusebench
