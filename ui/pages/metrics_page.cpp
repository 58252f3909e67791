// Any table of the run, or the result of a query, with a plot of one column against another.
#include "core/tables/tables.h"
#include "core/workbench/querying.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/pages/sheet_plot.h"
#include "ui/widgets/code_view.h"
#include "ui/widgets/table_view.h"

#include <QCheckBox>
#include <QShortcut>

namespace fusebench {
namespace {

class TablesPane : public Page {
public:
    explicit TablesPane(Workspace& owner) : Page(owner, "metrics", tr("its tables")) {
        for (const std::string& name : tableNames()) {
            name_->addItem(toQt(name));
        }
        name_->addItem(tr("SQL query"));
        name_->setCurrentText("kernels");
        name_->setMaximumWidth(26 * fontMetrics().averageCharWidth());
        table_->rows().showRawNames();
        sql_->setObjectName("sql");
        sql_->setFont(fixedFont());
        sql_->setFixedHeight(4 * sql_->fontMetrics().height() + 12);
        sql_->setToolTip(asTip(
            tr("SQLite, read-only. The tables are those of the list; the database's own are store.NAME.")));
        editor_ =
            makeRow({{sql_, 1}, {makeButton("run query", tr("Run"), [this] { load(); }, "Ctrl+Enter"), 0}});
        editor_->hide();
        new QShortcut(Qt::CTRL | Qt::Key_Return, sql_, this, [this] { load(); }, Qt::WidgetShortcut);
        plotted_->setObjectName("plotted");
        logarithmic_->setObjectName("logarithmic");
        QWidget* plotPane = makeColumn(
            {{makeRow(
                  {{up_, 0}, {new QLabel(tr("against")), 0}, {across_, 0}, {logarithmic_, 0}, {thinned_, 1}}),
              0},
             {plot_, 1}});
        setContent(
            makeColumn({{makeRow({{name_, 0}, {scope_, 0}, {makeFilterBar(table_), 1}, {plotted_, 0}}), 0},
                        {editor_, 0},
                        {makeSplitter("metric rows", Qt::Vertical, {{table_, 1}, {plotPane, 1}}), 1}}));
        plotted_->setChecked(true);
        connect(plotted_, &QCheckBox::toggled, plotPane, &QWidget::setVisible);
        for (QComboBox* choice : {name_, scope_}) {
            connect(choice, &QComboBox::currentIndexChanged, this, &TablesPane::load);
        }
        for (QComboBox* column : {across_, up_}) {
            connect(column, &QComboBox::currentIndexChanged, this, &TablesPane::replot);
        }
        for (QCheckBox* box : {plotted_, logarithmic_}) {
            connect(box, &QCheckBox::toggled, this, &TablesPane::replot);
        }
        connect(&table_->rows(), &TableModel::modelReset, this, &TablesPane::replot);
        connect(table_, &TableView::picked, this, &TablesPane::follow);
        connect(plot_, &Plot::picked, this, [this](qint64 row) {
            table_->mark(static_cast<int>(row));
            follow(static_cast<int>(row));
        });
    }

private:
    bool isQuery() const { return name_->currentIndex() == name_->count() - 1; }

    /// The scopes, from the run to the graph, need not load again for another graph.
    QString subject() const {
        const GraphRecord& graph = document().report.graph;
        const std::array ids{graph.run.id, graph.modelId, document().report.record.id};
        return QString("%1 %2").arg(ids.at(scope_->currentIndex())).arg(workspace.revision());
    }

    void showDocument() override {
        if (const PlanReport& report = document().report;
            report.graph.id == 0 && !report.imported->empty() && subject() != loaded_) {
            const QSignalBlocker blocker(name_);
            name_->setCurrentText(toQt(report.imported->front().name));
        }
    }

    void showResults() override { subject() != loaded_ ? load() : replot(); }

    void load() {
        Request request = workspace.request();
        request.models.resize(scope_->currentIndex() > 0 ? 1 : 0);
        request.graphs.resize(scope_->currentIndex() > 1 ? 1 : 0);
        request.origin = scope_->currentIndex() > 1 ? std::optional(document().plan().origin) : std::nullopt;
        const std::string name = name_->currentText().toStdString();
        editor_->setVisible(isQuery());
        table_->mark(std::nullopt);
        table_->setTable({});
        table_->setWhenEmpty(tr("Reading…"));
        table_->setExportName(isQuery() ? "query" : toQt(name));
        loaded_.clear();
        prepare(
            "query",
            [request, name,
             sql = isQuery() ? std::optional(sql_->toPlainText().toStdString())
                             : std::nullopt](const Job& job) -> std::pair<Sheet, QString> {
                try {
                    return {sql ? querySheet(request, *sql, job) : loadSheet(request, name, job),
                            tr("No rows. %1").arg(toQt(howToGet(name)))};
                } catch (const InputError& error) {
                    return {Sheet(), tr("Error: %1.").arg(error.what())};
                } catch (const Stopped&) {
                    return {Sheet(), tr("Stopped.")};
                }
            },
            [this, asked = subject()](auto result) {
                loaded_ = asked;
                offerColumns(result.first);
                table_->setWhenEmpty(result.second);
                table_->setSheet(std::make_shared<Sheet>(std::move(result.first)));
            });
    }

    void offerColumns(const Sheet& sheet) {
        QStringList all;
        QStringList numeric;
        for (size_t column = 0; column < sheet.columns().size(); ++column) {
            all += sheet.hasValues(column) ? QStringList(toQt(sheet.columns()[column])) : QStringList();
            numeric += sheet.largest(column) ? QStringList(toQt(sheet.columns()[column])) : QStringList();
        }
        const auto first = [](const QStringList& names, const QStringList& wishes, qsizetype otherwise) {
            const auto wish =
                std::ranges::find_if(wishes, [&](const QString& name) { return names.contains(name); });
            return static_cast<int>(wish != wishes.end() ? names.indexOf(*wish) : otherwise);
        };
        setChoices(up_, numeric,
                   first(numeric,
                         {"best_us", "time_us", "profile_us", "live_bytes", "allocated_bytes",
                          "estimated_bytes_saved", "peak_bytes", "bytes_moved"},
                         numeric.size() - 1));
        setChoices(across_, all,
                   first(all,
                         {"step", "event", up_->currentText() == "bytes_moved" ? "launches" : "bytes_moved",
                          "num_regs", "rule"},
                         0));
    }

    void replot() {
        if (!isCurrent() || !plotted_->isChecked()) {
            return;
        }
        prepare(
            "sheet plot",
            [view = table_->rows().view(), across = across_->currentText().toStdString(),
             up = up_->currentText().toStdString(), isLog = logarithmic_->isChecked()](const Job& job) {
                return plotColumns(view, across, up, isLog, job);
            },
            [this](SheetPlot result) {
                plot_->setData(std::move(result.plot));
                thinned_->setText(result.note);
            });
    }

    /// As far as the row names a graph, and a call or a kernel.
    void follow(int position) {
        const Sheet& sheet = *table_->rows().view().sheet;
        const Row cells = position < count(sheet) ? sheet.row(position) : Row(sheet.columns().size());
        const auto at = [&](const char* name) {
            return sheet.findColumn(name) ? cells[sheet.findColumn(name).value()] : Cell();
        };
        const auto graph = std::ranges::find_if(workspace.graphs(), [&](const GraphRecord& each) {
            return each.run.id == document().report.graph.run.id && at("graph") == Cell(each.name) &&
                   (at("model_name") == Cell() || at("model_name") == Cell(each.model));
        });
        const Origin origin = at("origin") == Cell()
                                  ? document().plan().origin
                                  : (at("origin") == Cell("native") ? Origin::Native : Origin::Inductor);
        const auto call = valueIn<int64_t>(at("step") != Cell() ? at("step") : at("second_step"));
        if (graph == workspace.graphs().end() && at("kernel_name") == Cell()) {
            return;
        }
        workspace.go(graph != workspace.graphs().end() ? *graph : document().report.graph, origin, {},
                     [call, other = valueIn<int64_t>(at("first_step")), name = toString(at("kernel_name")),
                      trial = valueIn<int64_t>(at("trial"))](const Document& shown) {
                         return call >= 0
                                    ? Focus{.call = call,
                                            .otherCall = other >= 0 && other != call ? other : std::nullopt}
                                    : Focus{.call = shown.firstCallNamed(name), .trial = trial.value_or(0)};
                     });
    }

    QString loaded_;
    QComboBox* name_ = makeChoice("table name", {});
    QComboBox* scope_ = makeChoice("table scope", {tr("Whole run"), tr("This model"), tr("This plan")});
    QPlainTextEdit* sql_ = new QPlainTextEdit("SELECT origin, kind, count(*) AS kernels, sum(bytes_moved * "
                                              "steps) AS total_bytes\nFROM kernels GROUP BY origin, kind");
    QWidget* editor_ = nullptr;
    TableView* table_ = new TableView("table", workspace, {});
    QCheckBox* plotted_ = new QCheckBox(tr("Plot"));
    QCheckBox* logarithmic_ = new QCheckBox(tr("Logarithmic"));
    QComboBox* up_ = makeChoice("plot up", {});
    QComboBox* across_ = makeChoice("plot across", {});
    QLabel* thinned_ = makeNote("plot note");
    Plot* plot_ = new Plot("metric plot", workspace);
};

} // namespace

QWidget* makeMetricsPage(Workspace& workspace) {
    return makeTabs({{"tables", QObject::tr("Tables and SQL"), new TablesPane(workspace)},
                     {"compare", QObject::tr("Compare runs"), makeComparePane(workspace)}});
}

} // namespace fusebench
