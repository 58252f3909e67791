// The plan's kernels, and a config of the selected one to edit and measure.
#include "core/analysis/costs.h"
#include "core/analysis/headroom.h"
#include "core/tables/tables.h"
#include "ui/dialogs/dialogs.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/state/tuning.h"
#include "ui/widgets/table_view.h"

#include <QLineEdit>

namespace fusebench {
namespace {

class KernelsPage : public Page {
public:
    explicit KernelsPage(Workspace& owner)
        : Page(owner, "kernels", tr("its kernels, with their times and code")) {
        config_->setObjectName("config");
        config_->setToolTip(asTip(tr("A field that is left out keeps its starting value.")));
        config_->setPlaceholderText(tr("A config, such as XBLOCK=512 num_warps=8"));
        const auto measure = [this] {
            measureConfig(workspace, shownKernel(), config_->text().toStdString());
        };
        QPushButton* tuneThese = makeButton("tune selected", tr("Tune selected"), [this] {
            const auto rows = table_->selectedRows();
            tune(workspace, rows.empty() ? std::vector{shownKernel()} : rows);
            workspace.selection().showPage("tuning");
        });
        QWidget* editor =
            makeRow({{config_, 1},
                     {makeButton("measure config", tr("Measure"), measure,
                                 tr("Checks this config, and times it beside the start and the best. It "
                                    "becomes the best if it wins.")),
                      0},
                     {makeButton(
                          "build", tr("Build…"),
                          [this] { askToBuild(workspace, this, shownKernel(), config_->text()); },
                          tr("Gives PTX, registers and spills, with no GPU")),
                      0}});
        QWidget* below = makeColumn({{editor, 0},
                                     {makeTabs({{"code", tr("Code"), makeCodePane(workspace)},
                                                {"roofline", tr("Roofline"), makeRooflinePane(workspace)}}),
                                      1}});
        setContent(makeSplitter(
            "kernel rows", Qt::Vertical,
            {{makeColumn(
                  {{makeRow({{makeFilterBar(table_), 1}, {tuneThese, 0}}), 0}, {table_, 1}, {floor_, 0}}),
              2},
             {below, 3}}));
        connect(config_, &QLineEdit::returnPressed, this, measure);
        connect(table_, &TableView::picked, &workspace, &Workspace::selectKernel);
        connect(&workspace.jobs(), &Jobs::changed, this, [this, editor, tuneThese] {
            editor->setEnabled(!workspace.jobs().isRunning(measuringJob));
            tuneThese->setEnabled(canTune(workspace));
        });
    }

private:
    QString whyEmpty(const Document& shown) const override {
        return shown.plan().kernels.empty()
                   ? tr("This plan has no generated kernels. Select another graph.") + describeGaps(shown)
                   : QString();
    }

    int shownKernel() const {
        return workspace.selectedKernel().value_or(costliestKernel(document().report));
    }

    void showDocument() override { edited_ = -1; }

    void showResults() override {
        const PlanReport& report = document().report;
        const std::string headroom = describe(headroomOf(report));
        floor_->setText(headroom.empty() ? tr("Tune to see how near each kernel is to the card's copy rate.")
                                         : toQt(headroom));
        Table table = makeTable("kernels", {&report, 1});
        const Costs costs = costsOf({&report, 1});
        append(table.columns, {"total_us", "total_bytes"});
        for (size_t kernel = 0; const auto& cost : costsOfKernels(report, costs)) {
            const Cell bytes = cost ? cell(static_cast<int64_t>(*cost)) : Cell();
            append(table.rows.at(kernel++), costs.isTime() ? Row{cell(cost), {}} : Row{{}, bytes});
        }
        if (const std::string total = costs.isTime() ? "total_us" : "total_bytes";
            std::exchange(total_, total) != total) {
            table_->rows().sortBy(total, true);
        }
        table_->setTable(table);
    }

    void showFocus() override {
        table_->mark(workspace.selectedKernel());
        const int kernel = shownKernel();
        const KernelReport& results = document().report.kernels[kernel];
        const auto trial =
            std::ranges::find(results.trials, focus().trial, [](const auto& each) { return each.result.id; });
        const auto known = trial != results.trials.end()
                               ? trial->result.config
                               : (results.outcome ? results.outcome->result.best
                                                  : document().plan().kernels[kernel].chosenConfig());
        if (std::exchange(edited_, kernel) != kernel || !config_->isModified()) {
            config_->setText(toQt(known.value_or(results.build.value_or(Build()).config).toString()));
        }
    }

    int edited_ = -1;
    std::string total_;
    TableView* table_ =
        new TableView("kernels", workspace,
                      {"kernel_name total_us total_bytes launches profile_us baseline_us best_us "
                       "of_copy_rate num_regs spill_store_bytes bytes_moved bandwidth_gb_s verdict "
                       "shared_bytes occupancy best_config inductor_config device_model cache kind shape",
                       "total_us total_bytes of_copy_rate bytes_moved spill_store_bytes"});
    QLabel* floor_ = makeNote("floor");
    QLineEdit* config_ = new QLineEdit;
};

} // namespace

QWidget* makeKernelsPage(Workspace& workspace) {
    return new KernelsPage(workspace);
}

} // namespace fusebench
