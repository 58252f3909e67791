// Where Inductor's plan and the native one group ops differently.
#include "core/support/text.h"
#include "core/tables/tables.h"
#include "core/workbench/explaining.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/widgets/table_view.h"

namespace fusebench {
namespace {

class SideBySidePane : public Page {
public:
    explicit SideBySidePane(Workspace& owner)
        : Page(owner, "side-by-side", tr("Inductor's plan beside Fusebench's own")) {
        setContent(makeColumn(
            {{makeSplitter("side-by-side rows", Qt::Vertical,
                           {{totals_, 1},
                            {makeColumn({{makeHeading(tr("Where they differ; figures are for one repeat. "
                                                         "Compare times only if their sources agree.")),
                                          0},
                                         {groupings_, 1}}),
                             6}}),
              1},
             {detail_, 0}}));
        connect(groupings_, &TableView::picked, this, [this](int row) {
            const auto text = [&](const char* column) { return toString(table_.at(row, column)); };
            detail_->setText(toQt("Inductor: " + shortened(text("inductor_steps"), 400) +
                                  "\nNative: " + shortened(text("native_steps"), 400)));
            const std::string nodes = text("nodes");
            if (const std::string first = nodes.substr(0, nodes.find(' ')); document().graph.find(first)) {
                workspace.selectNode(first);
            }
        });
    }

private:
    QString whyEmpty(const Document& shown) const override {
        const bool hasBoth = shown.canCompile() && shown.hasInductorPlan && !shown.outline;
        return hasBoth ? QString()
                       : tr("This needs both the FX graph and Inductor's kernels, with the nodes that they "
                            "run. Capture gives them, and so does TORCH_COMPILE_DEBUG=1.");
    }

    void showResults() override {
        if (std::exchange(shown_, {document().report.graph.id, workspace.revision()}) ==
                std::pair(document().report.graph.id, workspace.revision()) &&
            !table_.columns.empty()) {
            return;
        }
        table_ = {};
        groupings_->mark(std::nullopt);
        groupings_->setTable({});
        groupings_->setWhenEmpty({});
        totals_->setTable({});
        detail_->clear();
        prepare(
            "side by side",
            [request = workspace.request()](const Job& job) {
                const auto reports = plansSideBySide(request, job);
                return std::pair(makeTable("graphs", reports), makeTable("groupings", reports));
            },
            [this](auto tables) {
                table_ = std::move(tables.second);
                totals_->setTable(tables.first);
                Table shown = table_;
                for (size_t i = 0; i < shown.rows.size(); ++i) { // Inductor's passes make nodes of their own.
                    Cell& nodes = shown.rows[i][shown.columnIndex("nodes")];
                    nodes = toString(nodes).empty() ? toString(shown.at(i, "inductor_steps")) +
                                                          toString(shown.at(i, "native_steps"))
                                                    : nodes;
                }
                groupings_->setTable(shown);
                groupings_->setWhenEmpty(tr("They group the ops alike."));
            });
    }

    std::pair<RowId, int> shown_;
    Table table_;
    TableView* totals_ = new TableView("both plans", workspace,
                                       {"origin kernel_launches library_calls kernels peak_bytes settings"});
    TableView* groupings_ =
        new TableView("groupings", workspace,
                      {"nodes repeats inductor_launches native_launches inductor_us native_us "
                       "inductor_bytes_moved native_bytes_moved inductor_time_source native_time_source",
                       "inductor_us native_us"});
    QLabel* detail_ = makeNote("grouping detail");
};

} // namespace

QWidget* makeSideBySidePane(Workspace& workspace) {
    return new SideBySidePane(workspace);
}

} // namespace fusebench
