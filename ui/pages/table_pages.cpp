// The pages that are only tables.
#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/workbench/headroom.h"
#include "core/workbench/tables.h"
#include "ui/pages/pages.h"
#include "ui/state/workspace.h"
#include "ui/widgets/table_view.h"

#include <QComboBox>
#include <QLabel>
#include <QVBoxLayout>

namespace fusebench {

QWidget* makeKernelsPage(Workspace& workspace) {
    auto* view = new TableView("kernels");
    auto* floor = new QLabel;
    floor->setObjectName("floor");
    floor->setTextFormat(Qt::PlainText);
    floor->setWordWrap(true);
    auto* page = new QWidget;
    page->setObjectName("kernels");
    auto* layout = new QVBoxLayout(page);
    layout->addWidget(floor);
    layout->addWidget(view);
    const auto fill = [view, floor, &workspace] {
        const PlanReport& report = workspace.document()->report;
        const std::string headroom = describe(headroomOf(report));
        floor->setText(headroom.empty()
                           ? QObject::tr("Tune to see how near each kernel is to the card's copy rate.")
                           : QString::fromStdString(headroom));
        view->setTable(makeTable("kernels", {report}),
                       report.plan.origin == Origin::Inductor
                           ? std::vector<std::string>{"kernel_name", "launches", "bytes_moved", "profile_us",
                                                      "best_us", "bandwidth_gb_s", "of_copy_rate", "num_regs",
                                                      "inductor_config", "kind", "shape"}
                           : std::vector<std::string>{"kernel_name", "launches", "bytes_moved", "baseline_us",
                                                      "best_us", "bandwidth_gb_s", "of_copy_rate", "verdict",
                                                      "num_regs", "spill_store_bytes", "shared_bytes",
                                                      "occupancy", "best_config", "device_model", "cache",
                                                      "kind", "shape"});
    };
    QObject::connect(&workspace, &Workspace::documentChanged, view, fill);
    QObject::connect(&workspace, &Workspace::resultsChanged, view, fill);
    QObject::connect(&workspace.selection(), &Selection::changed, view,
                     [view, &workspace] { view->mark(workspace.selectedKernel()); });
    QObject::connect(view, &TableView::picked, &workspace, &Workspace::selectKernel);
    return page;
}

QWidget* makeFusionPage(Workspace& workspace) {
    auto* missed = new TableView("missed fusions");
    auto* decisions = new TableView("decisions");
    auto* page = new QWidget;
    page->setObjectName("fusion");
    auto* layout = new QVBoxLayout(page);
    layout->addWidget(new QLabel(QObject::tr("Missed fusions, by the traffic that they cost")));
    layout->addWidget(missed, 2);
    layout->addWidget(new QLabel(QObject::tr("All decisions")));
    layout->addWidget(decisions, 3);
    QObject::connect(&workspace, &Workspace::documentChanged, page, [missed, decisions, &workspace] {
        const std::vector reports{workspace.document()->report};
        missed->mark(std::nullopt);
        missed->setTable(makeTable("missed_fusions", reports),
                         {"estimated_bytes_saved", "repeats", "rule", "first", "second", "class", "setting"});
        decisions->mark(std::nullopt);
        decisions->setTable(makeTable("decisions", reports), {"kind", "first", "second", "verdict", "class",
                                                              "rule", "estimated_bytes_saved", "reason"});
    });
    QObject::connect(missed, &TableView::picked, page, [&workspace](int row) {
        workspace.selection().select({workspace.document()->findings.at(row).example.second, {}});
    });
    QObject::connect(decisions, &TableView::picked, page, [&workspace](int row) {
        const Decision& decision = workspace.document()->plan().decisions.at(row);
        workspace.selection().select(
            {decision.firstStep, workspace.document()->graph.find(decision.first) ? decision.first : ""});
    });
    return page;
}

QWidget* makeTablesPage(Workspace& workspace) {
    auto* chooser = new QComboBox;
    chooser->setObjectName("table name");
    auto* note = new QLabel;
    note->setObjectName("table note");
    auto* view = new TableView("table");
    auto* page = new QWidget;
    page->setObjectName("tables");
    auto* top = new QHBoxLayout;
    top->addWidget(chooser);
    top->addWidget(note, 1);
    auto* layout = new QVBoxLayout(page);
    layout->addLayout(top);
    layout->addWidget(view);
    for (const std::string& name : tableNames()) {
        chooser->addItem(QString::fromStdString(name));
    }
    chooser->setCurrentText("calls");
    const auto fill = [chooser, note, view, &workspace] {
        if (workspace.document() == nullptr) {
            return;
        }
        const std::string name = chooser->currentText().toStdString();
        const Table table = makeTable(name, {workspace.document()->report});
        auto columns = table.columns;
        std::erase_if(columns, [](const std::string& column) {
            return contains(
                std::array{"model_name", "graph", "origin", "run", "torch_version", "gpu", "plan"}, column);
        });
        note->setText(table.rows.empty()
                          ? QObject::tr("No rows. %1").arg(QString::fromStdString(howToGet(name)))
                          : QString::fromStdString(counted(count(table.rows), "row")));
        view->setTable(table, columns);
    };
    QObject::connect(chooser, &QComboBox::currentIndexChanged, page, fill);
    QObject::connect(&workspace, &Workspace::resultsChanged, page, fill);
    QObject::connect(&workspace, &Workspace::documentChanged, page, [chooser, fill, &workspace] {
        if (const PlanReport& report = workspace.document()->report;
            report.graph.id == 0 && !report.imported->empty()) {
            chooser->setCurrentText(QString::fromStdString(report.imported->front().name));
        }
        fill();
    });
    return page;
}

} // namespace fusebench
