#include "ui/shell/panels.h"
#include "ui/state/workspace.h"

#include <QTreeWidget>

namespace fusebench {
namespace {

constexpr int graphRole = Qt::UserRole;
constexpr int kernelRole = Qt::UserRole + 1;

class Navigator : public QTreeWidget {
public:
    explicit Navigator(Workspace& workspace) : workspace_(workspace) {
        setObjectName("navigator");
        setHeaderHidden(true);
        setIndentation(12);
        setTextElideMode(Qt::ElideMiddle);
        connect(&workspace, &Workspace::graphsChanged, this, &Navigator::fill);
        connect(&workspace, &Workspace::documentChanged, this, &Navigator::listKernels);
        connect(&workspace.selection(), &Selection::changed, this, &Navigator::follow);
        connect(this, &QTreeWidget::itemSelectionChanged, this, &Navigator::choose);
    }

private:
    static QTreeWidgetItem* addItem(QTreeWidgetItem* parent, const std::string& text) {
        auto* item = new QTreeWidgetItem(parent, {QString::fromStdString(text)});
        item->setToolTip(0, "<qt>" + item->text(0).toHtmlEscaped());
        item->setExpanded(true);
        return item;
    }

    void fill() {
        const QSignalBlocker blocker(this);
        clear();
        graphItems_.clear();
        open_ = nullptr;
        const auto& graphs = workspace_.graphs();
        QTreeWidgetItem* run = invisibleRootItem();
        QTreeWidgetItem* model = nullptr;
        for (int i = 0; i < count(graphs); ++i) {
            const GraphRecord& graph = graphs[i];
            const bool startsRun = i == 0 || graph.run.id != graphs[i - 1].run.id;
            if (startsRun && graphs.front().run.id != graphs.back().run.id) {
                run = addItem(invisibleRootItem(), graph.run.label);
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
        const Document* document = workspace_.document();
        if (document == nullptr ||
            !graphItems_.contains({document->report.graph.modelId, document->report.graph.id})) {
            return;
        }
        if (open_ != nullptr) {
            qDeleteAll(open_->takeChildren());
        }
        open_ = graphItems_.at({document->report.graph.modelId, document->report.graph.id});
        for (int kernel = 0; kernel < count(document->plan().kernels); ++kernel) {
            addItem(open_, document->plan().kernels[kernel].name)->setData(0, kernelRole, kernel);
        }
        open_->setExpanded(true);
        follow();
    }

    void follow() {
        const QSignalBlocker blocker(this);
        if (const auto kernel = workspace_.selectedKernel(); open_ != nullptr) {
            setCurrentItem(kernel ? open_->child(*kernel) : open_);
        }
    }

    void choose() {
        for (const QTreeWidgetItem* item : selectedItems()) {
            if (const QVariant kernel = item->data(0, kernelRole); kernel.isValid()) {
                workspace_.selectKernel(kernel.toInt());
            } else {
                workspace_.show(workspace_.graphs().at(item->data(0, graphRole).toInt()));
                if (item == open_) {
                    workspace_.selection().select({});
                }
            }
        }
    }

    Workspace& workspace_;
    std::map<std::pair<RowId, RowId>, QTreeWidgetItem*> graphItems_; ///< By model and graph.
    QTreeWidgetItem* open_ = nullptr;
};

} // namespace

QWidget* makeNavigator(Workspace& workspace) {
    return new Navigator(workspace);
}

} // namespace fusebench
