// Some columns of a Sheet, in readable units, filtered and sorted by value.
#pragma once

#include "core/store/sheet.h"

#include <QAbstractTableModel>
#include <map>

namespace fusebench {

class Jobs;

class TableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    /// A number's share of its column's largest.
    static constexpr int shareRole = Qt::UserRole;

    /// What is shown. Other threads may keep it.
    struct View {
        std::shared_ptr<const Sheet> sheet = std::make_shared<Sheet>();
        std::vector<size_t> columns;
        std::shared_ptr<const std::vector<std::uint32_t>> rows =
            std::make_shared<std::vector<std::uint32_t>>();
    };

    /// A long sheet is arranged by a job.
    TableModel(Jobs& jobs, QObject* parent);

    /// Those of the columns that have a value; with no names, all. The filter and the sort order stay.
    void setSheet(std::shared_ptr<const Sheet> sheet, const std::vector<std::string>& columns);
    /// See Arrangement.
    void setFilter(const QString& filter);
    /// Also for a sheet that is yet to come.
    void sortBy(const std::string& column, bool descending);
    /// As they are exported, in place of titles for people.
    void showRawNames() { showsRawNames_ = true; }

    const View& view() const { return view_; }
    const std::string& nameOf(int column) const {
        return view_.sheet->columns().at(view_.columns.at(column));
    }
    int sortColumn() const;
    Qt::SortOrder sortOrder() const { return descending_ ? Qt::DescendingOrder : Qt::AscendingOrder; }
    /// Why the filter cannot be applied. Empty if it can.
    const QString& complaint() const { return complaint_; }
    /// Between the view's rows and the sheet's.
    int sourceRow(int row) const { return static_cast<int>(view_.rows->at(row)); }
    std::optional<int> viewRow(int sourceRow) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

private:
    void rearrange();
    void show(View view, QString complaint);

    Jobs& jobs_;
    View view_;
    std::string filter_;
    std::string sortName_;
    bool descending_ = false;
    bool showsRawNames_ = false;
    int generation_ = 0;
    QString complaint_;
    mutable std::map<int, Row> recentRows_;
};

} // namespace fusebench
