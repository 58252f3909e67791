// A sortable view of a Table. Ctrl-C copies the selected rows.
#pragma once

#include "ui/models/table_model.h"

#include <QTableView>

namespace fusebench {

class TableView : public QTableView {
    Q_OBJECT

public:
    explicit TableView(const QString& name, QWidget* parent = nullptr);

    /// Keeps the scroll position and the marked row.
    void setTable(Table table, const std::vector<std::string>& columns);
    /// Selects a row of the table, or none, without a signal.
    void mark(std::optional<int> row);

Q_SIGNALS:
    /// The user chose this row of the table.
    void picked(int row);

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    TableModel* model_;
    std::optional<int> marked_;
    bool isMarking_ = false;
};

} // namespace fusebench
