#include "core/analysis/costs.h"
#include "ui/shell/panels.h"
#include "ui/state/workspace.h"
#include "ui/widgets/bar_delegate.h"

#include <QTreeWidget>
#include <numeric>

namespace fusebench {
namespace {

constexpr int graphRole = Qt::UserRole;
constexpr int kernelRole = Qt::UserRole + 1;
constexpr int shareRole = Qt::UserRole + 2;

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
        open_ = nullptr;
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
            }
            graphItems_[{graph.modelId, graph.id}] =
                addItem(model, graph.name.empty() ? "tables" : graph.name);
            graphItems_[{graph.modelId, graph.id}]->setData(0, graphRole, i);
        }
        listKernels();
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
        }
        open_ = graphItems_.at({document->report.graph.modelId, document->report.graph.id});
        const Costs costs = costsOf({&document->report, 1});
        const auto totals = costsOfKernels(document->report, costs);
        std::vector<int> order(totals.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](int kernel) { return totals[kernel]; });
        kernelItems_.resize(order.size());
        for (const int kernel : order) {
            QTreeWidgetItem* item = kernelItems_[kernel] =
                addItem(open_, document->plan().kernels[kernel].name);
            item->setData(0, kernelRole, kernel);
            if (totals[kernel] > 0) {
                item->setData(0, shareRole, totals[kernel].value() / totals[order[0]].value());
                item->setToolTip(0, asTip(item->text(0) + "\n" + toQt(costs.format(totals[kernel].value())) +
                                          (costs.isTime() ? tr(" over its launches") : tr(" moved"))));
            }
        }
        open_->setExpanded(true);
        follow();
    }

    void follow() {
        const QSignalBlocker blocker(this);
        if (const auto kernel = workspace_.selectedKernel(); open_ != nullptr) {
            setCurrentItem(kernel && *kernel < count(kernelItems_) ? kernelItems_[*kernel] : open_);
        }
    }

    void choose() {
        for (const QTreeWidgetItem* item : selectedItems()) {
            if (const QVariant kernel = item->data(0, kernelRole); kernel.isValid()) {
                workspace_.selectKernel(kernel.toInt());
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
    QTreeWidgetItem* open_ = nullptr;
    bool isStale_ = false;
};

} // namespace

QWidget* makeNavigator(Workspace& workspace) {
    return new Navigator(workspace);
}

} // namespace fusebench
