#include "ui/widgets/table_view.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QScopedValueRollback>
#include <QScrollBar>

namespace fusebench {

TableView::TableView(const QString& name, QWidget* parent)
    : QTableView(parent), model_(new TableModel(this)) {
    setObjectName(name);
    setModel(model_);
    setSelectionBehavior(SelectRows);
    setAlternatingRowColors(true);
    setShowGrid(false);
    setWordWrap(false);
    setTextElideMode(Qt::ElideMiddle);
    setFrameShape(NoFrame);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 8);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setResizeContentsPrecision(50);
    horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    setSortingEnabled(true);
    connect(model_, &TableModel::modelReset, this, [this] { mark(marked_); });
}

void TableView::setTable(Table table, const std::vector<std::string>& columns) {
    const int scrolled = verticalScrollBar()->value();
    model_->setTable(std::move(table), columns);
    resizeColumnsToContents();
    for (int column = 0; column < model_->columnCount(); ++column) {
        // An elided config can lose digits, and then reads as another one.
        const bool staysWhole = column + 1 == model_->columnCount() || columns[column].ends_with("config");
        const int widest = staysWhole ? 2000 : 36 * fontMetrics().averageCharWidth();
        setColumnWidth(column, std::min(columnWidth(column) + 6, widest));
    }
    verticalScrollBar()->setValue(scrolled);
}

void TableView::mark(std::optional<int> row) {
    const QScopedValueRollback guard(isMarking_, true);
    marked_ = row;
    if (!row || *row >= model_->rowCount()) {
        selectionModel()->clear();
    } else if (currentIndex().row() != model_->viewRow(*row)) {
        setCurrentIndex(model_->index(model_->viewRow(*row), 0));
    }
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

void TableView::keyPressEvent(QKeyEvent* event) {
    if (!event->matches(QKeySequence::Copy)) {
        QTableView::keyPressEvent(event);
        return;
    }
    QString text;
    for (const QModelIndex& row : selectionModel()->selectedRows()) {
        QStringList cells;
        for (int column = 0; column < model_->columnCount(); ++column) {
            cells.push_back(row.siblingAtColumn(column).data().toString().trimmed());
        }
        text += cells.join('\t') + '\n';
    }
    QGuiApplication::clipboard()->setText(text);
}

} // namespace fusebench
