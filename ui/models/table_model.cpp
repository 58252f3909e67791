#include "ui/models/table_model.h"

#include "core/support/numbers.h"
#include "core/support/text.h"

#include <numeric>

namespace fusebench {

void TableModel::setTable(Table table, std::vector<std::string> columns) {
    beginResetModel();
    table_ = std::move(table);
    columns_ = std::move(columns);
    isNumeric_.clear();
    for (const std::string& name : columns_) {
        isNumeric_.push_back(std::any_of(table_.rows.begin(), table_.rows.end(),
                                         [column = table_.columnIndex(name)](const auto& row) {
                                             return std::holds_alternative<int64_t>(row[column]) ||
                                                    std::holds_alternative<double>(row[column]);
                                         }));
    }
    applySort();
    endResetModel();
}

int TableModel::viewRow(int sourceRow) const {
    return static_cast<int>(std::find(order_.begin(), order_.end(), sourceRow) - order_.begin());
}

int TableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : count(order_);
}

int TableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : count(columns_);
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) {
        return {};
    }
    const std::string& column = columns_.at(index.column());
    const Cell& cell = table_.at(sourceRow(index.row()), column);
    switch (role) {
    case Qt::DisplayRole:
        return (isNumeric_[index.column()] ? "" : "  ") +
               QString::fromStdString(singleLine(readableText(column, cell)));
    case Qt::ToolTipRole:
        return toString(cell).empty() ? QVariant()
                                      : "<qt>" + QString::fromStdString(toString(cell)).toHtmlEscaped();
    case Qt::TextAlignmentRole:
        return headerData(index.column(), Qt::Horizontal, role);
    default:
        return {};
    }
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= count(columns_)) {
        return {};
    }
    if (role == Qt::TextAlignmentRole) {
        return static_cast<int>(Qt::AlignVCenter | (isNumeric_[section] ? Qt::AlignRight : Qt::AlignLeft));
    }
    if (role != Qt::DisplayRole) {
        return {};
    }
    const QString title = QString::fromStdString(columnTitle(columns_[section]));
    return (isNumeric_[section] ? "" : "  ") + title.left(1).toUpper() + title.mid(1);
}

void TableModel::sort(int column, Qt::SortOrder order) {
    beginResetModel();
    sortColumn_ = column;
    sortOrder_ = order;
    applySort();
    endResetModel();
}

void TableModel::applySort() {
    order_.resize(table_.rows.size());
    std::iota(order_.begin(), order_.end(), 0);
    if (sortColumn_ < 0 || sortColumn_ >= count(columns_)) {
        return;
    }
    const size_t column = table_.columnIndex(columns_[sortColumn_]);
    std::stable_sort(order_.begin(), order_.end(), [&](int first, int second) {
        const Cell& a = table_.rows[first][column];
        const Cell& b = table_.rows[second][column];
        // Unknown figures come last in either order.
        if (a.index() == 0 || b.index() == 0) {
            return a.index() > b.index();
        }
        return sortOrder_ == Qt::AscendingOrder ? a < b : b < a;
    });
}

} // namespace fusebench
