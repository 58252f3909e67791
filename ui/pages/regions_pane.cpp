// Which side the backend kept for each region of the open graph.
#include "core/tables/tables.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/widgets/parts.h"
#include "ui/widgets/table_view.h"

namespace fusebench {
namespace {

class RegionsPane : public Page {
public:
    explicit RegionsPane(Workspace& owner) : Page(owner, "regions", tr("which kernels the backend kept")) {
        setContent(makeColumn({{makeFilterBar(list_), 0}, {list_, 1}}));
        connect(list_, &TableView::opened, this, &RegionsPane::openRegion);
    }

private:
    void showResults() override { list_->setTable(makeTable("regions", {&document().report, 1})); }

    /// A region is a graph of its own, with both plans and their trials.
    void openRegion(int row) {
        const RegionRecord region = document().report.regions.at(row);
        for (const GraphRecord& graph : workspace.graphs()) {
            if (graph.name == region.region) {
                return workspace.go(graph, region.kept, {}, [](const Document&) { return Focus(); });
            }
        }
    }

    TableView* list_ =
        new TableView("regions", workspace,
                      {"kept repeats inductor_us native_us reason nodes", "", "reason nodes", "",
                       tr("With torch.compile(backend=\"fusebench\"), Inductor's plan lists "
                          "here which side won each region.")});
};

} // namespace

QWidget* makeRegionsPane(Workspace& workspace) {
    return new RegionsPane(workspace);
}

} // namespace fusebench
