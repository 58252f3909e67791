// The what-ifs that were tried on the open graph, and the calls that each changed.
#include "core/tables/tables.h"
#include "ui/dialogs/dialogs.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/state/what_ifs.h"
#include "ui/widgets/table_view.h"

namespace fusebench {
namespace {

class WhatIfsPane : public Page {
public:
    explicit WhatIfsPane(Workspace& owner)
        : Page(owner, "what-ifs", tr("what fusing or splitting would change")) {
        QWidget* buttons = makeRow(
            {{makeButton("ask fuse", tr("Fuse…"), [this] { askForWhatIf(workspace, this, true); }), 0},
             {makeButton("ask split", tr("Split…"), [this] { askForWhatIf(workspace, this, false); }), 0},
             {makeButton("ask settings", tr("Settings…"), [this] { askToCompile(workspace, this); }), 0},
             {makeButton(
                  "undo what-ifs", tr("Undo all"), [this] { undoWhatIfs(workspace); },
                  tr("The native plan gets its defaults again. This list stays.")),
              0},
             {nullptr, 1}});
        setContent(makeColumn({{buttons, 0},
                               {makeSplitter("what-if rows", Qt::Vertical,
                                             {{list_, 2}, {makeColumn({{sentence_, 0}, {calls_, 1}}), 3}}),
                                1}}));
        connect(&workspace.jobs(), &Jobs::changed, buttons,
                [this, buttons] { buttons->setEnabled(!workspace.jobs().isRunning(measuringJob)); });
        connect(list_, &TableView::picked, this, &WhatIfsPane::describe);
        connect(calls_, &TableView::picked, this, [this](int row) {
            const Cell& name = document().report.whatIfs.at(shown_).changedCalls.at(row, "name");
            if (const auto call = document().firstCallNamed(toString(name))) {
                workspace.selection().select({call});
            }
        });
    }

private:
    QString whyEmpty(const Document& shown) const override {
        return shown.canCompile() ? QString() : tr("A what-if needs the FX graph.") + describeGaps(shown);
    }

    void showResults() override {
        const auto& whatIfs = document().report.whatIfs;
        list_->setTable(whatIfsOf(document().report));
        list_->mark(whatIfs.empty() ? std::nullopt : std::optional(count(whatIfs) - 1));
        describe(count(whatIfs) - 1);
    }

    void describe(int position) {
        shown_ = position;
        sentence_->setText(position < 0 ? QString() : describeWhatIf(document().report.whatIfs.at(position)));
        calls_->mark(std::nullopt);
        calls_->setTable(position < 0 ? Table() : document().report.whatIfs[position].changedCalls);
    }

    int shown_ = -1;
    TableView* list_ = new TableView(
        "what-ifs", workspace,
        {"settings_after verdict changed_us_before changed_us_after kernel_launches_after peak_bytes_after",
         "", "settings_after", "",
         tr("Select a missed fusion and press Fuse, or a node within a kernel and press Split. Fusebench "
            "plans the graph again, and measures the kernels that change.")});
    QLabel* sentence_ = makeNote("what-if sentence");
    TableView* calls_ = new TableView(
        "changed steps", workspace,
        {"change name steps time_us bytes_moved num_regs spill_store_bytes failure", "time_us", "name"});
};

} // namespace

QWidget* makeWhatIfsPane(Workspace& workspace) {
    return new WhatIfsPane(workspace);
}

} // namespace fusebench
