#include "core/analysis/costs.h"
#include "core/analysis/step/step_lanes.h"
#include "core/analysis/step/tally.h"
#include "core/support/text.h"
#include "core/workbench/region_board.h"
#include "ui/shell/panels.h"
#include "ui/state/step.h"
#include "ui/state/workspace.h"
#include "ui/widgets/bar_delegate.h"

#include <QTreeWidget>
#include <numeric>

namespace fusebench {
namespace {

constexpr int graphRole = Qt::UserRole;
constexpr int kernelRole = Qt::UserRole + 1;
constexpr int shareRole = Qt::UserRole + 2;
constexpr int moduleRole = Qt::UserRole + 3;

/// By its phase, where that tells it from its model's other graphs.
std::string labelOf(const GraphRecord& graph, const std::vector<GraphRecord>& graphs) {
    const auto alike = std::ranges::count_if(graphs, [&](const GraphRecord& other) {
        return other.modelId == graph.modelId && other.phase == graph.phase;
    });
    if (graph.name.starts_with("joint_graph_") && alike == 1) {
        return "rewrites";
    }
    if (graph.phase == Phase::Unknown || isRegion(graph.name)) {
        return graph.name.empty() ? "no graph" : graph.name;
    }
    const std::string phase = nameOf(graph.phase);
    return alike == 1 ? phase + " graph"
                      : phase + " " + replaceAll(replaceAll(graph.name, "model__", ""), "_" + phase, "");
}

class Navigator : public QTreeWidget {
public:
    explicit Navigator(Workspace& workspace) : workspace_(workspace) {
        setObjectName("navigator");
        setHeaderHidden(true);
        setIndentation(9);
        setUniformRowHeights(true);
        setItemDelegate(
            new BarDelegate(this, [](const QModelIndex& index) { return index.data(shareRole).toDouble(); }));
        connect(&workspace, &Workspace::finished, this, [this] { isStale_ = true; });
        connect(&workspace, &Workspace::resultsChanged, this,
                [this] { std::exchange(isStale_, false) ? listKernels() : void(); });
        connect(&workspace, &Workspace::stepChanged, this, &Navigator::listKernels);
        connect(&workspace, &Workspace::graphsChanged, this, &Navigator::fill);
        connect(&workspace, &Workspace::documentChanged, this, &Navigator::listKernels);
        connect(&workspace.selection(), &Selection::changed, this, &Navigator::follow);
        connect(this, &QTreeWidget::itemSelectionChanged, this, &Navigator::choose);
    }

private:
    static QTreeWidgetItem* addItem(QTreeWidgetItem* parent, const std::string& text) {
        auto* item = new QTreeWidgetItem(parent, {QString::fromStdString(text)});
        item->setToolTip(0, asTip(item->text(0)));
        item->setExpanded(true);
        return item;
    }

    void fill() {
        const QSignalBlocker blocker(this);
        clear();
        graphItems_.clear();
        kernelItems_.clear();
        open_ = modules_ = nullptr;
        moduleItems_.clear();
        step_.reset();
        const auto& graphs = workspace_.graphs();
        QTreeWidgetItem* run = invisibleRootItem();
        QTreeWidgetItem* model = nullptr;
        for (int i = 0; i < count(graphs); ++i) {
            const GraphRecord& graph = graphs[i];
            const bool startsRun = i == 0 || graph.run.id != graphs[i - 1].run.id;
            if (startsRun && graphs.front().run.id != graphs.back().run.id) {
                run = addItem(invisibleRootItem(), "Run " + graph.run.label);
                run->setFlags(Qt::ItemIsEnabled);
            }
            if (startsRun || graph.model != graphs[i - 1].model) {
                model = addItem(run, graph.model);
                model->setFlags(Qt::ItemIsEnabled);
                QFont bold = font();
                bold.setBold(true);
                model->setFont(0, bold);
                model->setHidden(isRegion(graph.name));
            }
            QTreeWidgetItem* item = graphItems_[{graph.modelId, graph.id}] =
                addItem(model, labelOf(graph, graphs));
            item->setToolTip(0, asTip(toQt(graph.name)));
            item->setData(0, graphRole, i);
            item->setHidden(isRegion(graph.name));
        }
        listKernels();
    }

    /// A region is listed only while it is open. There are dozens, and Fusion and Results name them better.
    static void hideIfRegion(QTreeWidgetItem* graph, bool hides) {
        if (isRegion(graph->text(0).toStdString())) {
            graph->setHidden(hides);
            graph->parent()->setHidden(hides);
        }
    }

    /// Under the open graph's model, the costliest first.
    void listModules() {
        if (std::exchange(step_, workspace_.step()) == step_) {
            return;
        }
        delete std::exchange(modules_, nullptr);
        moduleItems_.clear();
        if (!step_) {
            return;
        }
        const Account& account = step_->summary.account;
        std::map<std::string, double> costs; // With those of the modules within.
        for (const Tally& each : byModule(account, {})) {
            std::string path = each.module;
            for (auto levels = levelsBelow(step_->trunk, path); !levels.empty(); levels.pop_back()) {
                costs[path] += each.cost.value_or(0);
                path.resize(path.size() - std::min(levels.back().size() + 1, path.size()));
            }
        }
        std::erase_if(
            costs, [&](const auto& entry) { return commonModule(step_->trunk, entry.first) == entry.first; });
        if (costs.empty()) {
            return;
        }
        open_->parent()->insertChild(0, modules_ = new QTreeWidgetItem({tr("modules")}));
        modules_->setFlags(Qt::ItemIsEnabled);
        modules_->setExpanded(true);
        // A module costs at least as much as any within it, and has a shorter path, so it comes before them.
        std::vector<std::pair<std::string, double>> order(costs.begin(), costs.end());
        std::ranges::stable_sort(order, std::greater(), &std::pair<std::string, double>::second);
        for (const auto& [path, cost] : order) {
            const std::string name = levelsBelow(step_->trunk, path).back();
            const auto parent =
                moduleItems_.find(path.substr(0, path.size() - std::min(name.size() + 1, path.size())));
            QTreeWidgetItem* item = moduleItems_[path] =
                addItem(parent != moduleItems_.end() ? parent->second : modules_, name);
            item->setData(0, moduleRole, toQt(path));
            item->setData(0, shareRole, order[0].second > 0 ? cost / order[0].second : 0);
            item->setToolTip(0, asTip(toQt(path + "\n" + account.costs.format(cost))));
        }
    }

    void listKernels() {
        const QSignalBlocker blocker(this);
        const auto document = workspace_.document();
        if (document == nullptr ||
            !graphItems_.contains({document->report.graph.modelId, document->report.graph.id})) {
            return;
        }
        if (open_ != nullptr) {
            qDeleteAll(open_->takeChildren());
            hideIfRegion(open_, true);
        }
        open_ = graphItems_.at({document->report.graph.modelId, document->report.graph.id});
        hideIfRegion(open_, false);
        listModules();
        const auto plan = step_ ? step_->planOf(*document) : std::nullopt;
        Costs costs = plan ? step_->summary.account.costs : costsOf({&document->report, 1});
        costs.ofCalls = {costs.ofCalls[plan.value_or(0)]};
        const auto totals = costsOfKernels(document->report, costs);
        std::vector<int> order(totals.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](int kernel) { return totals[kernel]; });
        kernelItems_.resize(order.size());
        for (const int kernel : order) {
            const std::string& name = document->plan().kernels[kernel].name;
            const auto call = plan ? document->firstCallOfKernel(kernel) : std::nullopt;
            QTreeWidgetItem* item = kernelItems_[kernel] = addItem(
                open_,
                call ? step_->summary.plans[*plan].calls[*call].title + " #" + std::to_string(kernel) : name);
            item->setToolTip(0, asTip(toQt(name)));
            item->setData(0, kernelRole, kernel);
            if (totals[kernel] > 0) {
                item->setData(0, shareRole, totals[kernel].value() / totals[order[0]].value());
                item->setToolTip(0, asTip(toQt(name) + "\n" + toQt(costs.format(totals[kernel].value())) +
                                          (costs.isTime() ? tr(" over its launches") : tr(" moved"))));
            }
        }
        for (QTreeWidgetItem* item = open_; item != nullptr; item = item->parent()) {
            item->setExpanded(true);
        }
        follow();
    }

    void follow() {
        const QSignalBlocker blocker(this);
        if (const auto module = moduleItems_.find(workspace_.selection().focus().module);
            module != moduleItems_.end()) {
            setCurrentItem(module->second);
        } else if (const auto kernel = workspace_.selectedKernel(); open_ != nullptr) {
            setCurrentItem(kernel && *kernel < count(kernelItems_) ? kernelItems_[*kernel] : open_);
        }
    }

    void choose() {
        for (const QTreeWidgetItem* item : selectedItems()) {
            if (const QVariant kernel = item->data(0, kernelRole); kernel.isValid()) {
                workspace_.selectKernel(kernel.toInt());
            } else if (const QVariant path = item->data(0, moduleRole); path.isValid()) {
                const std::string module = path.toString().toStdString();
                workspace_.goToPlace(step_->costliestIn(module), {}, {.module = module});
            } else {
                // Later, since showing it may replace the items.
                QMetaObject::invokeMethod(
                    this,
                    [this, graph = workspace_.graphs().at(item->data(0, graphRole).toInt())] {
                        workspace_.show(graph);
                    },
                    Qt::QueuedConnection);
            }
        }
    }

    Workspace& workspace_;
    std::map<std::pair<RowId, RowId>, QTreeWidgetItem*> graphItems_; ///< By model and graph.
    std::vector<QTreeWidgetItem*> kernelItems_;
    std::map<std::string, QTreeWidgetItem*> moduleItems_;
    std::shared_ptr<const Step> step_; ///< Whose modules those are.
    QTreeWidgetItem* modules_ = nullptr;
    QTreeWidgetItem* open_ = nullptr;
    bool isStale_ = false;
};

} // namespace

QWidget* makeNavigator(Workspace& workspace) {
    return new Navigator(workspace);
}

} // namespace fusebench
