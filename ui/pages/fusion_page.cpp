// The missed fusions and every decision, beside a drawing of the selected calls as they stood in any round.
#include "core/analysis/rounds.h"
#include "core/analysis/step/described_plan.h"
#include "core/support/text.h"
#include "core/tables/tables.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/widgets/graph_view.h"
#include "ui/widgets/table_view.h"

#include <QSlider>

namespace fusebench {
namespace {

/// Its calls have their titles, and not the compiler's names.
Table missedFusionsInWords(const Document& document) {
    Table table = makeTable("missed_fusions", {&document.report, 1});
    const auto title = [&](int call) {
        return titleOf(document.plan().calls[call], document.report.graph.phase);
    };
    for (size_t row = 0; row < table.rows.size(); ++row) {
        const MissedFusion& example = document.findings.at(row).example;
        table.rows[row][table.columnIndex("first")] = title(example.first);
        table.rows[row][table.columnIndex("second")] = title(example.second);
    }
    return table;
}

class DecisionsPane : public Page {
public:
    explicit DecisionsPane(Workspace& owner)
        : Page(owner, "fusion", tr("why its ops were, or were not, fused")) {
        for (const char* name : enumNames(Decision::Kind())) {
            kind_->addItem(name);
        }
        slider_->setObjectName("round");
        slider_->setPageStep(1);
        slider_->setTickPosition(QSlider::TicksBelow);
        slider_->setToolTip(tr("Step through the fusion rounds"));
        QWidget* bar = makeFilterBar(decisions_);
        for (QComboBox* choice : {kind_, verdict_}) {
            connect(choice, &QComboBox::currentIndexChanged, this, &DecisionsPane::narrow);
        }
        QWidget* tables = makeSplitter(
            "fusion tables", Qt::Vertical,
            {{makeColumn(
                  {{makeHeading(tr("Missed fusions, by the traffic that they cost")), 0}, {missed_, 1}}),
              2},
             {makeColumn({{makeRow({{makeHeading(tr("All decisions")), 1}, {kind_, 0}, {verdict_, 0}}), 0},
                          {bar, 0},
                          {decisions_, 1}}),
              4}});
        setContent(makeSplitter("fusion columns", Qt::Horizontal,
                                {{tables, 60}, {makeColumn({{slider_, 0}, {caption_, 0}, {view_, 1}}), 40}}));
        connect(slider_, &QSlider::valueChanged, this, [this] {
            narrow();
            redraw();
        });
        connect(missed_, &TableView::picked, this, [this](int row) {
            const MissedFusion& example = document().findings.at(row).example;
            workspace.selection().select({.call = example.second, .otherCall = example.first});
        });
        connect(decisions_, &TableView::picked, this,
                [this](int row) { workspace.selection().select(focusOn(document(), row)); });
        connect(view_, &GraphView::picked, this, [this](const Focus& picked) {
            if (round() && !picked.node.empty()) {
                workspace.selectNode(picked.node);
            } else if (!round() && picked != Focus()) {
                workspace.selection().select(picked);
            }
        });
    }

private:
    QString whyEmpty(const Document& shown) const override {
        const QString why =
            shown.plan().facts.gaps.empty() && shown.report.hasPlan() ? QString() : describeGaps(shown);
        return shown.plan().decisions.empty()
                   ? tr("This plan has no decisions. Select another graph, or the other plan.") + why
                   : QString();
    }

    /// Nothing at the slider's end, which is the finished plan.
    std::optional<Round> round() const {
        return slider_->value() < count(rounds_) ? std::optional(rounds_[slider_->value()]) : std::nullopt;
    }

    void narrow() {
        decisions_->setConditions(
            (kind_->currentIndex() > 0 ? "kind=" + kind_->currentText() : "") +
            (verdict_->currentIndex() > 0 ? " verdict=" + verdict_->currentText() : "") +
            (round() ? QString(" round=%1").arg(round().value().number) : ""));
    }

    void showDocument() override {
        rounds_ = roundsOf(document().plan());
        rounds_.resize(rounds_.size() > 1 && !document().outline ? rounds_.size() : 0);
        {
            const QSignalBlocker blocker(slider_);
            slider_->setRange(0, count(rounds_));
            slider_->setValue(count(rounds_));
            slider_->setEnabled(!rounds_.empty());
        }
        drawn_.reset();
        narrow();
        missed_->setTable({});
        decisions_->setTable({});
        prepare(
            "decisions",
            [shown = sharedDocument()](const Job& /*job*/) {
                return std::pair(std::make_shared<Sheet>(missedFusionsInWords(*shown)),
                                 std::make_shared<Sheet>(makeTable("decisions", {&shown->report, 1})));
            },
            [this](const auto& sheets) {
                missed_->setSheet(sheets.first);
                decisions_->setSheet(sheets.second);
            });
    }

    void showFocus() override {
        const auto& findings = document().findings;
        const auto finding = std::ranges::find_if(findings, [&](const RankedFusion& each) {
            return each.example.second == focus().call &&
                   each.example.first == focus().otherCall.value_or(each.example.first);
        });
        missed_->mark(finding != findings.end() ? std::optional<int>(finding - findings.begin())
                                                : std::nullopt);
        decisions_->mark(focus().decision);
        if (std::exchange(drawn_, focus()) != focus()) {
            redraw();
        }
    }

    void redraw() {
        const auto& findings = document().findings;
        Focus shown = focus();
        if (!shown.call && !findings.empty()) {
            shown = {.call = findings[0].example.second, .otherCall = findings[0].example.first};
        }
        const Highlight highlight =
            highlightOf(document(), shown.call || document().plan().calls.empty() ? shown : Focus{0});
        prepare(
            "round",
            [source = sharedDocument(), highlight, round = round()](const Job& /*job*/) {
                return sceneAround(source, highlight.calls, round);
            },
            [this, highlight, round = round()](Scene scene) {
                const QString calls = toQt(counted(count(scene.plan->calls), "call"));
                caption_->setText(!round ? tr("The finished plan, with %1.").arg(calls)
                                         : (round->number == 0
                                                ? tr("Before the first round: %1.").arg(calls)
                                                : tr("Round %1 fused %2 and refused %3, leaving %4.")
                                                      .arg(round->number)
                                                      .arg(round->fused)
                                                      .arg(round->refused)
                                                      .arg(calls)));
                view_->setScene(std::move(scene));
                view_->setHighlight({{}, highlight.nodes});
            });
    }

    /// One call comes with its neighbours, and a pair alone.
    static Scene sceneAround(const std::shared_ptr<const Document>& source, const std::set<int>& calls,
                             const std::optional<Round>& round) {
        Scene scene = sceneOf(source, nullptr);
        DrawingOptions options{.aroundCalls = {calls.begin(), calls.end()},
                               .reach = calls.size() > 1 ? 0 : 1,
                               .refused = source->drawingOptions.refused};
        if (round) {
            scene.plan = std::make_shared<Plan>(planAfterRound(source->graph, source->plan(), round->number));
            options.refused.clear();
            options.aroundCalls = callsWithin(*scene.plan, source->plan(), calls);
        }
        scene.drawing = std::make_shared<PlanDrawing>(
            options.aroundCalls.empty() ? PlanDrawing() : drawPlan(source->graph, *scene.plan, options));
        return scene;
    }

    std::vector<Round> rounds_;
    std::optional<Focus> drawn_;
    TableView* missed_ =
        new TableView("missed fusions", workspace,
                      {"estimated_bytes_saved repeats first second", "estimated_bytes_saved", "first second",
                       "", tr("No pair of calls that could be fused shares data.")});
    TableView* decisions_ = new TableView("decisions", workspace,
                                          {"estimated_bytes_saved kind verdict first second rule class round "
                                           "first_us second_us fused_us reason",
                                           "estimated_bytes_saved", "first second", "estimated_bytes_saved"});
    QComboBox* kind_ = makeChoice("decision kind", {tr("Every kind")});
    QComboBox* verdict_ = makeChoice("decision verdict", {tr("Both verdicts"), "accepted", "refused"});
    QSlider* slider_ = new QSlider(Qt::Horizontal);
    QLabel* caption_ = makeNote("round caption");
    GraphView* view_ = new GraphView("round graph", workspace, false);
};

} // namespace

QWidget* makeFusionPage(Workspace& workspace) {
    return makeTabs({{"decisions", QObject::tr("Decisions"), new DecisionsPane(workspace)},
                     {"what-ifs", QObject::tr("What-ifs"), makeWhatIfsPane(workspace)},
                     {"regions", QObject::tr("Regions"), makeRegionsPane(workspace)},
                     {"side-by-side", QObject::tr("Inductor beside native"), makeSideBySidePane(workspace)}});
}

} // namespace fusebench
