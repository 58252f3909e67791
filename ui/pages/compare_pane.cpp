// Two runs: their steps, and the modules, ops, settings and kernels that differ.
#include "core/support/text.h"
#include "core/workbench/comparing.h"
#include "ui/pages/board.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/widgets/table_view.h"

namespace fusebench {
namespace {

class ComparePane : public Page {
public:
    explicit ComparePane(Workspace& owner) : Page(owner, "compare", tr("two of its runs compared")) {
        setContent(makeColumn({{makeRow({{new QLabel(tr("Before")), 0},
                                         {before_, 0},
                                         {new QLabel(tr("After")), 0},
                                         {after_, 0},
                                         {makeFilterBar(kernels_), 1}}),
                                0},
                               {board_, 1},
                               {note_, 0}}));
        for (QComboBox* run : {before_, after_}) {
            connect(run, &QComboBox::currentIndexChanged, this, &ComparePane::compare);
        }
        connect(kernels_, &TableView::picked, this, &ComparePane::follow);
    }

private:
    QStringList runs() const {
        QStringList labels;
        std::ranges::transform(workspace.graphs(), std::back_inserter(labels),
                               [](const GraphRecord& graph) { return toQt(graph.run.label); });
        labels.removeDuplicates();
        return labels;
    }

    QString whyEmpty(const Document& /*document*/) const override {
        return runs().size() < 2 ? tr("A comparison needs two runs, and this database has one.\n\nGive "
                                      "Capture, or File → Import as, a new run's label.")
                                 : QString();
    }

    void showResults() override {
        if (compared_ != workspace.revision()) {
            setChoices(before_, runs(), static_cast<int>(runs().size()) - 2);
            setChoices(after_, runs(), static_cast<int>(runs().size()) - 1);
            compare();
        }
    }

    void compare() {
        kernels_->mark(std::nullopt);
        kernels_->setTable({});
        totals_->setTable({});
        parts_->setTable({});
        settings_->setTable({});
        board_->showNotice({});
        compared_ = -1;
        prepare(
            "comparison",
            [request = Request{workspace.database()},
             options = CompareOptions{before_->currentText().toStdString(),
                                      after_->currentText().toStdString()}](const Job& /*job*/) {
                try {
                    return compareRuns(request, options);
                } catch (const InputError& error) {
                    return CompareReport{.warnings = {error.what()}};
                }
            },
            [this, revision = workspace.revision()](CompareReport report) {
                compared_ = revision;
                table_ = std::move(report.kernels);
                kernels_->setTable(table_);
                totals_->setTable(report.totals);
                parts_->setTable(report.changes.parts);
                settings_->setTable(report.changes.settings);
                showStep(report.totals);
                append(report.causes, report.warnings);
                note_->setText(toQt(join(report.causes, "\n")));
                note_->setVisible(!report.causes.empty());
            });
    }

    /// Of the first model: by the clock if both runs have that, and else by its kernels.
    void showStep(const Table& totals) {
        for (const std::string prefix : {"wall_", ""}) {
            if (totals.rows.empty() || totals.at(0, prefix + "ratio") == Cell()) {
                continue;
            }
            const auto sideOf = [&](const std::string& side) {
                const auto at = [&](const char* suffix) { return totals.at(0, prefix + side + suffix); };
                return BoardSide{toString(totals.at(0, side + "_run")), at("_us"), at("_low_us"),
                                 at("_high_us")};
            };
            const QString part = totals.at(0, "covers") == Cell("gpu_work") ? tr("The GPU's work")
                                                                            : tr("The generated kernels");
            return board_->showStep(prefix.empty() ? part : tr("A step"), sideOf("before"), sideOf("after"),
                                    toString(totals.at(0, prefix + "verdict")));
        }
    }

    void follow(int row) {
        const auto text = [&](const char* column) { return toString(table_.at(row, column)); };
        const bool isGone = text("after_kernels").empty();
        const std::string kernels = text(isGone ? "before_kernels" : "after_kernels");
        for (const GraphRecord& graph : workspace.graphs()) {
            if (graph.run.label == text(isGone ? "before_run" : "after_run") &&
                graph.model == text("model_name") && nameOf(graph.phase) == text("phase") &&
                graph.name == text(isGone ? "before_graph" : "after_graph")) {
                return workspace.go(graph, fromName<Origin>(text("origin")), {},
                                    [name = kernels.substr(0, kernels.find(' '))](const Document& shown) {
                                        return Focus{shown.firstCallNamed(name)};
                                    });
            }
        }
    }

    int compared_ = -1;
    Table table_;
    QComboBox* before_ = makeChoice("run before", {});
    QComboBox* after_ = makeChoice("run after", {});
    QLabel* note_ = makeNote("compare note");
    TableView* totals_ = new TableView("compared totals", workspace,
                                       {"model_name origin before_us after_us ratio verdict "
                                        "geometric_mean_ratio before_measured after_measured"});
    TableView* kernels_ = new TableView(
        "compared kernels", workspace,
        {.columns =
             "verdict ratio before_us after_us relation after_kernels before_kernels phase origin model_name",
         .bars = "before_us after_us",
         .barsShareAScale = true});
    TableView* parts_ =
        new TableView("compared parts", workspace,
                      {.columns = "by name phase change_us before_us after_us",
                       .bars = "before_us after_us",
                       .stretched = "name",
                       .whenEmpty = tr("This takes a profile of each run, on one kind of device."),
                       .barsShareAScale = true});
    TableView* settings_ = new TableView("compared settings", workspace,
                                         {.columns = "name before after",
                                          .stretched = "name",
                                          .whenEmpty = tr("The files show no other version or setting.")});
    Board* board_ = new Board("compare", workspace,
                              makeTabs({{"changed kernels", tr("Changed kernels"), kernels_},
                                        {"parts", tr("Modules, ops and idle time"), parts_},
                                        {"settings", tr("Versions and settings"), settings_},
                                        {"totals", tr("Totals"), totals_}}));
};

} // namespace

QWidget* makeComparePane(Workspace& workspace) {
    return new ComparePane(workspace);
}

} // namespace fusebench
