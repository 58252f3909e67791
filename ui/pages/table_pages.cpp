// The pages that are one table: kernels, and decisions.
#include "core/workbench/tables.h"
#include "ui/pages/pages.h"
#include "ui/state/workspace.h"
#include "ui/widgets/table_view.h"

namespace fusebench {

QWidget* makeKernelsPage(Workspace& workspace) {
    auto* view = new TableView("kernels");
    const auto fill = [view, &workspace] {
        view->setTable(makeTable("kernels", {workspace.document()->report}),
                       {"kernel_name", "launches", "bytes_moved", "baseline_us", "best_us", "verdict",
                        "num_regs", "spill_store_bytes", "shared_bytes", "occupancy", "best_config",
                        "device_model", "cache", "kind", "shape"});
    };
    QObject::connect(&workspace, &Workspace::documentChanged, view, fill);
    QObject::connect(&workspace, &Workspace::resultsChanged, view, fill);
    QObject::connect(&workspace.selection(), &Selection::changed, view,
                     [view, &workspace] { view->mark(workspace.selectedKernel()); });
    QObject::connect(view, &TableView::picked, &workspace, &Workspace::selectKernel);
    return view;
}

QWidget* makeFusionPage(Workspace& workspace) {
    auto* view = new TableView("fusion");
    QObject::connect(&workspace, &Workspace::documentChanged, view, [view, &workspace] {
        view->mark(std::nullopt);
        view->setTable(makeTable("decisions", {workspace.document()->report}),
                       {"first", "second", "verdict", "class", "rule", "estimated_bytes_saved", "reason"});
    });
    QObject::connect(view, &TableView::picked, &workspace, [&workspace](int row) {
        workspace.selectNode(workspace.document()->plan().decisions.at(row).first);
    });
    return view;
}

} // namespace fusebench
