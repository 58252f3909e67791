#include "ui/widgets/table_view.h"

#include "core/support/text.h"
#include "core/workbench/exporting.h"
#include "core/workbench/querying.h"
#include "ui/widgets/bar_delegate.h"
#include "ui/widgets/colours.h"
#include "ui/widgets/parts.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QMenu>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>

namespace fusebench {
namespace {

std::vector<std::string> namesIn(const std::string& text) {
    return text.empty() ? std::vector<std::string>() : tableWith(text).columns;
}

} // namespace

TableView::TableView(const QString& name, Workspace& workspace, Look look)
    : workspace_(workspace), look_(std::move(look)), model_(new TableModel(workspace.jobs(), this)) {
    setObjectName(name);
    setModel(model_);
    setItemDelegate(new BarDelegate(this, [this, bars = namesIn(look_.bars)](const QModelIndex& index) {
        const std::string& column = model_->nameOf(index.column());
        if (!contains(bars, column)) {
            return 0.0;
        }
        const auto largestOf = [&sheet = *model_->view().sheet](const std::string& each) {
            const auto found = sheet.findColumn(each);
            return found ? sheet.largest(*found).value_or(0) : 0;
        };
        const double share = index.data(TableModel::shareRole).toDouble();
        if (!look_.barsShareAScale || share <= 0) {
            return share;
        }
        const double scale = largestOf(std::ranges::max(bars, {}, largestOf));
        return share * largestOf(column) / scale * narrowestBarColumn() / columnWidth(index.column());
    }));
    setSelectionBehavior(SelectRows);
    setAlternatingRowColors(true);
    setShowGrid(false);
    setWordWrap(false);
    setTabKeyNavigation(false);
    setMinimumSize(60, 60);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(10);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setResizeContentsPrecision(50);
    horizontalHeader()->setSectionsClickable(true);
    model_->sortBy(look_.sortedBy, true);
    // A first click puts the largest figures, or the first names, at the top.
    connect(horizontalHeader(), &QHeaderView::sectionClicked, this, [this](int column) {
        const bool isNumeric = model_->view().sheet->largest(model_->view().columns.at(column)).has_value();
        model_->sortBy(model_->nameOf(column), column == model_->sortColumn()
                                                   ? model_->sortOrder() == Qt::AscendingOrder
                                                   : isNumeric);
    });
    connect(model_, &TableModel::modelReset, this, &TableView::follow);
    connect(this, &QTableView::doubleClicked, this,
            [this](const QModelIndex& index) { Q_EMIT followed(model_->sourceRow(index.row())); });
    connect(this, &QTableView::clicked, this,
            [this](const QModelIndex& index) { Q_EMIT opened(model_->sourceRow(index.row())); });
}

void TableView::setSheet(std::shared_ptr<const Sheet> sheet) {
    const int scrolled = verticalScrollBar()->value();
    model_->setSheet(std::move(sheet), namesIn(look_.columns));
    verticalScrollBar()->setValue(scrolled);
}

void TableView::setWhenEmpty(const QString& text) {
    look_.whenEmpty = text;
    viewport()->update();
}

/// Widths that the user has set stay while the columns do.
void TableView::follow() {
    horizontalHeader()->setSortIndicatorShown(model_->sortColumn() >= 0);
    horizontalHeader()->setSortIndicator(model_->sortColumn(), model_->sortOrder());
    std::vector<std::string> columns;
    for (int column = 0; column < model_->columnCount(); ++column) {
        columns.push_back(model_->nameOf(column));
    }
    if (columns != sizedColumns_ || sizedRows_ < 20) {
        naturalWidths_.clear();
        for (int column = 0; column < count(columns); ++column) {
            // An elided config can lose digits, and then reads as another one.
            const bool staysWhole = column + 1 == count(columns) || columns[column].ends_with("config");
            const int title = fontMetrics().horizontalAdvance(
                                  model_->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString()) +
                              (column == model_->sortColumn() ? 24 : 8);
            naturalWidths_.push_back(
                std::max({title,
                          std::min(sizeHintForColumn(column),
                                   staysWhole ? 2000 : 36 * fontMetrics().averageCharWidth()),
                          contains(namesIn(look_.bars), columns[column]) ? 76 : 0}));
            setColumnWidth(column, naturalWidths_.back());
        }
        sizedColumns_ = columns;
        sizedRows_ = model_->rowCount();
        stretch();
    }
    mark(marked_);
}

/// Equal figures get equal bars, however wide their columns are.
int TableView::narrowestBarColumn() const {
    int narrowest = std::numeric_limits<int>::max();
    const auto bars = namesIn(look_.bars);
    for (int column = 0; column < model_->columnCount(); ++column) {
        if (contains(bars, model_->nameOf(column))) {
            narrowest = std::min(narrowest, columnWidth(column));
        }
    }
    return narrowest;
}

void TableView::stretch() {
    const auto names = namesIn(look_.stretched);
    int room = viewport()->width();
    std::vector<int> stretched;
    for (int column = 0; column < count(sizedColumns_); ++column) {
        contains(names, sizedColumns_[column]) ? stretched.push_back(column)
                                               : void(room -= columnWidth(column));
    }
    for (const int column : stretched) {
        setColumnWidth(column,
                       std::max(room / count(stretched),
                                std::min(naturalWidths_[column], 16 * fontMetrics().averageCharWidth())));
    }
}

void TableView::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    stretch();
}

void TableView::mark(std::optional<int> row) {
    const QScopedValueRollback guard(isMarking_, true);
    marked_ = row;
    const auto shown = row ? model_->viewRow(*row) : std::nullopt;
    if (!shown || model_->columnCount() == 0) {
        selectionModel()->clear();
    } else if (currentIndex().row() != *shown) {
        const int across = horizontalScrollBar()->value();
        selectionModel()->setCurrentIndex(model_->index(*shown, 0),
                                          QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
        horizontalScrollBar()->setValue(across);
    }
}

std::vector<int> TableView::selectedRows() const {
    std::vector<int> shown;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int row = range.top(); row <= range.bottom(); ++row) {
            shown.push_back(row);
        }
    }
    sortUnique(shown);
    std::ranges::transform(shown, shown.begin(), [this](int row) { return model_->sourceRow(row); });
    return shown;
}

void TableView::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QTableView::currentChanged(current, previous);
    // Taking the focus also makes a row current, which is no choice of the user's.
    const bool isChosen = previous.isValid() || QGuiApplication::mouseButtons() != Qt::NoButton ||
                          selectionModel()->hasSelection();
    if (current.isValid() && !isMarking_ && isChosen) {
        marked_ = model_->sourceRow(current.row());
        Q_EMIT picked(*marked_);
    }
}

/// With a header, and with the figures as they are exported, for a spreadsheet.
void TableView::copy() {
    workspace_.jobs().start(
        "copy", [view = model_->view(), rows = selectedRows()](const Job& job) -> Jobs::Finish {
            std::string text;
            writeShown(
                *view.sheet, {rows.begin(), rows.end()}, view.columns, '\t',
                [&](std::string_view line) { text += line; }, job);
            return [copied = toQt(text)] { QGuiApplication::clipboard()->setText(copied); };
        });
}

void TableView::askToExport() {
    askForPaths(this, Asking::NewFile, tr("Export what is shown"),
                [this](const std::vector<Path>& files) {
                    workspace_.jobs().start(
                        "export " + toQt(files[0].string()),
                        [&workspace = workspace_, view = model_->view(), file = files[0],
                         database = workspace_.database()](const Job& job) -> Jobs::Finish {
                            checkOutput(file, database);
                            writeFile(file, [&](const TextSink& write) {
                                writeShown(*view.sheet, *view.rows, view.columns, ',', write, job);
                            });
                            return [&workspace, text = toQt(counted(count(*view.rows), "row")), file] {
                                Q_EMIT workspace.finished(
                                    tr("Exported %1 to %2.").arg(text, toQt(file.string())));
                            };
                        });
                },
                exportName_.isEmpty() ? objectName() : exportName_, {tr("CSV (*.csv)")});
}

void TableView::keyPressEvent(QKeyEvent* event) {
    if (event->matches(QKeySequence::Copy)) {
        copy();
    } else if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) &&
               currentIndex().isValid()) {
        Q_EMIT opened(model_->sourceRow(currentIndex().row()));
    } else {
        QTableView::keyPressEvent(event);
    }
}

void TableView::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("Copy &cell"), [text = indexAt(event->pos()).data().toString()] {
        QGuiApplication::clipboard()->setText(text);
    });
    menu->addAction(tr("Copy &rows\tCtrl+C"), this, &TableView::copy);
    menu->addAction(tr("&Export as CSV…"), this, &TableView::askToExport);
    menu->popup(event->globalPos());
}

void TableView::paintEvent(QPaintEvent* event) {
    QTableView::paintEvent(event);
    if (model_->rowCount() == 0) {
        QPainter painter(viewport());
        painter.setPen(colours::ink(palette(), 0.65F));
        const QString passing = model_->complaint().isEmpty()
                                    ? tr("No row passes the filter.")
                                    : tr("The filter is faulty: %1.").arg(model_->complaint());
        painter.drawText(viewport()->rect().adjusted(12, 0, -12, 0), Qt::AlignCenter | Qt::TextWordWrap,
                         model_->view().sheet->size() == 0
                             ? look_.whenEmpty
                             : (workspace_.jobs().isIdle() ? passing : QString()));
    }
}

QWidget* makeFilterBar(TableView* view) {
    auto* filter = new QLineEdit;
    filter->setObjectName(view->objectName() + " filter");
    filter->setPlaceholderText(QObject::tr("Filter"));
    filter->setToolTip(asTip(QObject::tr("Words to find, and comparisons such as time_us>20 or status!=ok. "
                                         "All must hold. A header's tool tip has its column's name.")));
    filter->setClearButtonEnabled(true);
    QObject::connect(filter, &QLineEdit::textChanged, view, &TableView::setFilter);
    auto* total = new QLabel;
    total->setObjectName(view->objectName() + " count");
    QObject::connect(&view->rows(), &TableModel::modelReset, total, [view, total] {
        const QLocale locale(QLocale::English);
        const auto all = static_cast<qlonglong>(view->rows().view().sheet->size());
        total->setText(view->rows().rowCount() == all
                           ? locale.toString(all) + (all == 1 ? " row" : " rows")
                           : QObject::tr("%1 of %2")
                                 .arg(locale.toString(view->rows().rowCount()), locale.toString(all)));
    });
    return makeRow({{filter, 1},
                    {total, 0},
                    {makeButton(
                         view->objectName() + " export", QObject::tr("Export…"),
                         [view] { view->askToExport(); }, QObject::tr("What is shown, as CSV")),
                     0}});
}

} // namespace fusebench
