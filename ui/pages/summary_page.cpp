// The open graph's whole model: its time, its peak, and what is worth a look. A click leads to the evidence.
#include "core/analysis/summary.h"
#include "core/workbench/summarizing.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/widgets/table_view.h"

#include <QStackedWidget>

namespace fusebench {
namespace {

class SummaryPage : public Page {
public:
    explicit SummaryPage(Workspace& owner) : Page(owner, "summary", tr("where its time goes")) {
        QFont large = headline_->font();
        large.setPointSizeF(large.pointSizeF() * 1.3);
        headline_->setFont(large);
        headline_->setObjectName("headline");
        peakLine_->setObjectName("peak line");
        QWidget* costs = makeSplitter(
            "summary costs", Qt::Horizontal,
            {{makeColumn({{makeHeading(tr("By kernel, and library calls by op")), 0}, {kernels_, 1}}), 62},
             {makeColumn({{makeHeading(tr("By kind")), 0}, {kinds_, 1}}), 38}});
        setContent(makeColumn(
            {{headline_, 0},
             {basis_, 0},
             {makeSplitter(
                  "summary rows", Qt::Vertical,
                  {{costs, 42},
                   {makeColumn(
                        {{makeHeading(tr("Findings, by their estimated gain. Click one for its evidence.")),
                          0},
                         {findings_, 1}}),
                    34},
                   {makeColumn({{peakLine_, 0}, {peak_, 1}}), 24}}),
              1}}));
        connect(kernels_, &TableView::opened, this, [this](int row) {
            const bool isLibrary = summary_.kernels.table.at(row, "kind") == Cell("library");
            follow(summary_.kernels.places.at(row), isLibrary ? "graph" : "kernels/code");
        });
        connect(findings_, &TableView::opened, this, [this](int row) {
            const Whereabouts& place = summary_.findings.places.at(row);
            const bool isWinner = summary_.findings.table.at(row, "finding") == Cell("faster config");
            follow(place, place.otherCall || place.decision ? "fusion/decisions"
                                                            : (isWinner ? "tuning" : "kernels/code"));
        });
        connect(peak_, &TableView::opened, this,
                [this](int row) { follow(summary_.peak.places.at(row), "memory/buffers"); });
    }

private:
    QString whyEmpty(const Document& shown) const override {
        return shown.report.graph.id == 0 ? tr("These files tell of no graph.") + describeGaps(shown)
                                          : QString();
    }

    void follow(const Whereabouts& place, const QString& page) {
        workspace.go(place.graph, place.origin, page, [place](const Document& /*document*/) {
            return Focus{.call = place.call,
                         .otherCall = place.otherCall,
                         .decision = place.decision,
                         .buffer = place.buffer};
        });
    }

    void showResults() override {
        const GraphRecord& open = document().report.graph;
        const Subject subject{open.modelId, document().plan().origin, workspace.revision()};
        if (subject == shown_) {
            return;
        }
        if (std::get<0>(subject) != std::get<0>(shown_) || std::get<1>(subject) != std::get<1>(shown_)) {
            fill({.model = open.model, .headline = "Reading…"}, {});
        }
        prepare(
            "summary",
            [database = workspace.database(), subject,
             graphs = filtered(workspace.graphs(),
                               [&](const GraphRecord& each) { return each.modelId == open.modelId; })](
                const Job& job) {
                const Database stored(database, Database::Access::Read);
                return summarize(reportsToSummarize(stored, graphs, std::get<1>(subject), job));
            },
            [this, subject](Summary summary) { fill(std::move(summary), subject); });
    }

    void showFocus() override {
        const auto call = focus().call;
        std::optional<int> marked;
        for (int row = 0; call && row < count(summary_.kernels.places); ++row) {
            const bool isIt =
                summary_.kernels.places[row].graph.id == document().report.graph.id &&
                summary_.kernels.table.at(row, "kernel_name") == Cell(document().plan().calls[*call].name);
            marked = isIt ? row : marked;
        }
        kernels_->mark(marked);
    }

    using Subject = std::tuple<RowId, Origin, int>;

    void fill(Summary summary, const Subject& subject) {
        summary_ = std::move(summary);
        shown_ = subject;
        headline_->setText(toQt(summary_.model + ": " + summary_.headline));
        basis_->setText(toQt(summary_.costs.description));
        peakLine_->setText(toQt(summary_.peakLine));
        for (const auto& [view, part] : {std::pair(kernels_, &summary_.kernels),
                                         {kinds_, &summary_.kinds},
                                         {findings_, &summary_.findings},
                                         {peak_, &summary_.peak}}) {
            view->mark(std::nullopt);
            view->setTable(part->table);
        }
        findings_->setWhenEmpty(shown_ == Subject()
                                    ? QString()
                                    : tr("Nothing stands out. Tuning on a GPU also shows spills, faster "
                                         "configs, and kernels far from the copy rate."));
        showFocus();
    }

    Summary summary_;
    Subject shown_;
    QLabel* headline_ = makeHeading();
    QLabel* basis_ = makeNote("basis");
    QLabel* peakLine_ = makeHeading();
    TableView* kernels_ =
        new TableView("costliest", workspace,
                      {"kernel_name share time_us bytes_moved calls phase", "share", "kernel_name"});
    TableView* kinds_ =
        new TableView("kinds", workspace, {"kind share time_us bytes_moved", "share", "kind"});
    TableView* findings_ = new TableView(
        "findings", workspace,
        {"finding share estimated_gain_us estimated_gain_bytes subject detail", "share", "subject detail"});
    TableView* peak_ = new TableView(
        "peak", workspace, {"made_by share total_bytes buffers each_bytes names", "share", "made_by names"});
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
