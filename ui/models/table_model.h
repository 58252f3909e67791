// Some columns of a Table, in readable units, sorted by value.
#pragma once

#include "core/support/table.h"

#include <QAbstractTableModel>

namespace fusebench {

class TableModel : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    /// Keeps the sort order.
    void setTable(Table table, std::vector<std::string> columns);
    /// Between the view's rows and the table's.
    int sourceRow(int row) const { return order_.at(row); }
    int viewRow(int sourceRow) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

private:
    void applySort();

    Table table_;
    std::vector<std::string> columns_;
    std::vector<bool> isNumeric_;
    std::vector<int> order_;
    int sortColumn_ = -1;
    Qt::SortOrder sortOrder_ = Qt::AscendingOrder;
};

} // namespace fusebench
