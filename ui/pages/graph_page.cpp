// The graph as cards or as FX nodes with their fused groups, and the choices of how to draw it.
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/state/step.h"
#include "ui/widgets/cards_view.h"
#include "ui/widgets/graph_view.h"

#include <QLineEdit>
#include <QStackedWidget>

namespace fusebench {
namespace {

enum Detail : std::uint8_t { AsCards, AfterFusion, BeforeFusion };

/// In the order of the chooser. Those after the last are neighbourhoods of growing reach.
enum Scope : std::uint8_t { Layers, Everything, Neighbours };

class GraphPage : public Page {
public:
    explicit GraphPage(Workspace& owner) : Page(owner, "graph", tr("its FX nodes, grouped by kernel")) {
        search_->setObjectName("graph search");
        search_->setPlaceholderText(tr("Find"));
        search_->setToolTip(
            asTip(tr("A node, op, type, module, kernel or line of code. Enter goes to the next.")));
        search_->setMinimumWidth(70);
        nodeTools_ = makeRow(
            {{colour_, 0},
             {scope_, 0},
             {makeButton(
                  "fit", tr("Fit"), [this] { view_->fit(); }, tr("Show all of it (F)")),
              0},
             {makeButton(
                  "zoom to selection", tr("Zoom"), [this] { view_->zoomTo(view_->highlightBounds()); },
                  tr("To the selection (Z)")),
              0},
             {makeButton(
                  "save graph", tr("Save…"), [this] { view_->askToSave(); }, tr("As PNG, SVG, PDF or DOT")),
              0}});
        views_->addWidget(cards_);
        views_->addWidget(view_);
        setContent(makeColumn(
            {{makeRow({{stage_, 0}, {search_, 1}, {found_, 0}, {nodeTools_, 0}}), 0}, {views_, 1}}));
        showDetail();
        connect(stage_, &QComboBox::currentIndexChanged, this, [this] {
            showDetail();
            revealed_ = stage_->currentIndex() == AsCards ? focus() : Focus();
            redraw([this] { showFocus(); });
        });
        connect(cards_, &CardsView::picked, this, [this](int call, std::optional<int> otherCall) {
            workspace.selection().select({.call = call, .otherCall = otherCall});
        });
        connect(cards_, &CardsView::opened, this, [this] { stage_->setCurrentIndex(AfterFusion); });
        connect(scope_, &QComboBox::activated, this, [this] {
            open_.clear();
            redraw([this] { view_->reveal(view_->highlightBounds()); });
        });
        connect(colour_, &QComboBox::currentIndexChanged, this, &GraphPage::showResults);
        connect(search_, &QLineEdit::returnPressed, this, &GraphPage::findNext);
        connect(search_, &QLineEdit::textChanged, found_, &QLabel::clear);
        connect(view_, &GraphView::layerToggled, this, &GraphPage::toggle);
        connect(view_, &GraphView::picked, this, [this](const Focus& picked, bool adds) {
            const bool pairs = adds && picked.call && focus().call && picked.call != focus().call;
            workspace.selection().select(pairs ? Focus{.call = picked.call, .otherCall = focus().call}
                                               : picked);
        });
    }

private:
    QString whyEmpty(const Document& shown) const override {
        return shown.graph.nodes.empty() ? tr("These files have no graph to draw.") + describeGaps(shown)
                                         : QString();
    }

    void showDetail() {
        const bool showsCards = stage_->currentIndex() == AsCards;
        views_->setCurrentIndex(showsCards ? 0 : 1);
        nodeTools_->setVisible(!showsCards);
        setFocusProxy(views_->currentWidget());
        if (isVisible() && !search_->hasFocus()) {
            setFocus();
        }
    }

    void showCards() {
        const auto step = workspace.step();
        const auto plan = step ? step->planOf(document()) : std::nullopt;
        if (std::exchange(cardsAreOf_, {step, plan}) != std::pair(step, plan)) {
            cards_->setCards(plan ? cardsOf(step->summary.plans[*plan], *plan, step->summary.account)
                                  : Cards(),
                             [step](double cost) { return step->summary.account.costs.format(cost); });
        }
    }

    void showDocument() override {
        if (document().plan().calls.empty() && stage_->currentIndex() == AsCards) {
            stage_->setCurrentIndex(AfterFusion);
        }
        open_ = document().drawingOptions.open;
        revealed_ = {};
        view_->setScene(sceneOf(sharedDocument(), document().drawing));
        if (stage_->currentIndex() == BeforeFusion || scope_->currentIndex() != Layers) {
            redraw([] {});
        }
    }

    void showResults() override {
        showCards();
        view_->setColours({document().report, static_cast<CallColours::Meaning>(colour_->currentIndex())});
    }

    void showFocus() override {
        cards_->setSelection(focus().call, focus().otherCall);
        view_->setHighlight(highlightOf(document(), focus()));
        if (stage_->currentIndex() == AsCards) { // Cards show no single node.
            return focus().node.empty() || revealed_ == focus() ? void()
                                                                : stage_->setCurrentIndex(AfterFusion);
        }
        if (std::exchange(revealed_, focus()) == focus() || focus() == Focus()) {
            return;
        }
        const Highlight& highlight = view_->painter().highlight;
        bool hides = scope_->currentIndex() >= Neighbours;
        for (const auto& fold : view_->painter().scene.drawing->folds) {
            // A line of code is in every layer, and one of them is enough.
            if (Highlight{highlight.calls, highlight.calls.empty() ? highlight.nodes : std::set<NodeId>()}
                    .has(fold)) {
                open_.insert(fold.layer);
                hides = true;
            }
        }
        const auto reveal = [this, scale = view_->scale()] {
            if (scope_->currentIndex() < Neighbours) {
                view_->zoom(scale / view_->scale(), view_->rect().center());
            }
            const QRectF bounds = view_->highlightBounds();
            view_->reveal(bounds);
            if (focus().otherCall && !view_->rect().contains(view_->onScreen(bounds))) {
                view_->zoomTo(bounds);
            }
        };
        hides ? redraw(reveal) : reveal();
    }

    /// The layer's top stays where it is.
    void toggle(int layer) {
        if (scope_->currentIndex() == Everything) {
            std::ranges::for_each(document().drawingOptions.layers,
                                  [&, next = 0](const Layer&) mutable { open_.insert(next++); });
            scope_->setCurrentIndex(Layers);
        }
        open_.contains(layer) ? void(open_.erase(layer)) : void(open_.insert(layer));
        const QRect before = view_->onScreen(view_->boundsOfLayer(layer));
        redraw([this, layer, at = QPointF(before.center().x(), std::max(before.top(), 40)),
                scale = view_->scale()] {
            const QRectF after = view_->boundsOfLayer(layer);
            view_->pin({after.center().x(), after.top()}, at, scale);
        });
    }

    void redraw(const std::function<void()>& then) {
        DrawingOptions options = document().drawingOptions;
        options.groupsKernels = stage_->currentIndex() != BeforeFusion;
        options.open = open_;
        for (int layer = 0; scope_->currentIndex() == Everything && layer < count(options.layers); ++layer) {
            options.open.insert(layer);
        }
        if (scope_->currentIndex() >= Neighbours) {
            const Highlight highlight = highlightOf(document(), focus());
            options.aroundCalls.assign(highlight.calls.begin(), highlight.calls.end());
            options.aroundNodes.assign(highlight.calls.empty() ? highlight.nodes.begin()
                                                               : highlight.nodes.end(),
                                       highlight.nodes.end());
            options.reach = scope_->currentIndex() - Neighbours + 1;
        }
        prepare(
            "drawing",
            [shown = sharedDocument(), options](const Job& /*job*/) {
                return sceneOf(shown, std::make_shared<PlanDrawing>(
                                          drawPlan(shown->graph, shown->drawnPlan(), options)));
            },
            [this, then](Scene scene) {
                view_->setScene(std::move(scene));
                then();
            });
    }

    void findNext() {
        const std::string wanted = search_->text().trimmed().toStdString();
        const auto has = [&](const std::string& text) {
            return strcasestr(text.c_str(), wanted.c_str()) != nullptr;
        };
        std::vector<Focus> matches;
        for (const Node& node : document().graph.nodes) {
            if (has(node.name) || has(node.target) || has(node.modulePath) ||
                (node.source && has(node.source->code)) ||
                (wanted.find('[') != std::string::npos && has(node.describeType()))) {
                matches.insert(node.name == wanted ? matches.begin() : matches.end(), {.node = node.name});
            }
        }
        for (int call = 0; call < count(document().plan().calls); ++call) {
            if (const Call& each = document().plan().calls[call]; each.kernel && has(each.name)) {
                matches.push_back({call});
            }
        }
        const auto current = std::ranges::find_if(matches, [&](const Focus& each) {
            return each.node.empty() ? each == focus() : each.node == focus().node;
        });
        const int next = current == matches.end() || found_->text().isEmpty()
                             ? 0
                             : static_cast<int>(current - matches.begin() + 1) % count(matches);
        found_->setText(matches.empty() ? tr("None") : tr("%1 of %2").arg(next + 1).arg(matches.size()));
        if (!matches.empty()) {
            matches[next].node.empty() ? workspace.selection().select(matches[next])
                                       : workspace.selectNode(matches[next].node);
        }
    }

    std::set<int> open_;
    Focus revealed_;
    GraphView* view_ = new GraphView("graph", workspace, true);
    QComboBox* stage_ =
        makeChoice("graph stage", {tr("Modules and kernels"), tr("After fusion"), tr("Before fusion")});
    CardsView* cards_ = new CardsView("cards");
    std::pair<std::shared_ptr<const Step>, std::optional<int>> cardsAreOf_;
    QStackedWidget* views_ = new QStackedWidget;
    QWidget* nodeTools_ = nullptr;
    QComboBox* colour_ =
        makeChoice("graph colour", {tr("Colour: kind"), tr("Colour: kernel"), tr("Colour: time"),
                                    tr("Colour: spills"), tr("Colour: memory")});
    QComboBox* scope_ = makeChoice("graph scope",
                                   {tr("Fold layers"), tr("Open all layers"), tr("Neighbours"),
                                    tr("Within 2 edges"), tr("Within 3 edges")},
                                   tr("The last three show only what lies around the selection."));
    QLineEdit* search_ = new QLineEdit;
    QLabel* found_ = new QLabel;
};

} // namespace

QWidget* makeGraphPage(Workspace& workspace) {
    return new GraphPage(workspace);
}

} // namespace fusebench
