// A sortable view of a table, with bars behind some of its figures. Its menu copies and exports what it
// shows.
#pragma once

#include "ui/models/table_model.h"
#include "ui/state/workspace.h"

#include <QTableView>

namespace fusebench {

class TableView : public QTableView {
    Q_OBJECT

public:
    struct Look {
        std::string columns;   ///< Names between spaces. With none, all.
        std::string bars;      ///< The same.
        std::string stretched; ///< The same: they share the room that the others leave.
        std::string sortedBy;  ///< At first, descending.
        QString whenEmpty;
        bool barsShareAScale = false;
    };

    TableView(const QString& name, Workspace& workspace, Look look);

    /// Keeps the scroll position and the marked row.
    void setSheet(std::shared_ptr<const Sheet> sheet);
    void setTable(const Table& table) { setSheet(std::make_shared<Sheet>(table)); }
    /// Rows must pass both what the user has typed and what the page asks for; see Arrangement.
    void setFilter(const QString& typed) { model_->setFilter((typed_ = typed) + " " + conditions_); }
    void setConditions(const QString& conditions) {
        model_->setFilter(typed_ + " " + (conditions_ = conditions));
    }
    void setExportName(const QString& name) { exportName_ = name; }
    void setWhenEmpty(const QString& text);
    /// Selects a row of the table, or none, without a signal.
    void mark(std::optional<int> row);
    /// Rows of the table.
    std::vector<int> selectedRows() const;
    TableModel& rows() const { return *model_; }
    void askToExport();

Q_SIGNALS:
    /// The user came to this row of the table, by mouse or keyboard.
    void picked(int row);
    /// By a click or Enter.
    void opened(int row);
    /// By a double click.
    void followed(int row);

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void follow();
    int narrowestBarColumn() const;
    void stretch();
    void copy();

    Workspace& workspace_;
    Look look_;
    TableModel* model_;
    QString typed_;
    QString conditions_;
    QString exportName_;
    std::vector<std::string> sizedColumns_;
    int sizedRows_ = 0;
    std::vector<int> naturalWidths_;
    std::optional<int> marked_;
    bool isMarking_ = false;
};

/// A filter, the number of rows that pass it, and a button that exports them.
QWidget* makeFilterBar(TableView* view);

} // namespace fusebench
