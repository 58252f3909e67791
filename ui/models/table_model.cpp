#include "ui/models/table_model.h"

#include "core/support/numbers.h"
#include "core/support/text.h"
#include "ui/state/jobs.h"
#include "ui/state/strings.h"

#include <QPointer>

namespace fusebench {
namespace {

constexpr size_t mostRowsAtOnce = 2000;

std::pair<TableModel::View, QString> arranged(TableModel::View view, const Arrangement& arrangement,
                                              const Job& job) {
    try {
        view.rows = std::make_shared<std::vector<std::uint32_t>>(view.sheet->arrange(arrangement, job));
        return {view, {}};
    } catch (const InputError& error) {
        return {{view.sheet, view.columns}, error.what()};
    }
}

} // namespace

TableModel::TableModel(Jobs& jobs, QObject* parent) : QAbstractTableModel(parent), jobs_(jobs) {}

void TableModel::setSheet(std::shared_ptr<const Sheet> sheet, const std::vector<std::string>& columns) {
    View view{std::move(sheet)};
    for (const std::string& name : columns.empty() ? view.sheet->columns() : columns) {
        if (const auto column = view.sheet->findColumn(name);
            column && (columns.empty() || view.sheet->hasValues(*column))) {
            view.columns.push_back(*column);
        }
    }
    if (view.sheet->size() <= mostRowsAtOnce) {
        ++generation_;
        auto [shown, complaint] =
            arranged(view, {filter_, view.sheet->findColumn(sortName_), descending_}, {});
        show(std::move(shown), complaint);
    } else {
        show(std::move(view), {});
        rearrange();
    }
}

void TableModel::setFilter(const QString& filter) {
    if (std::exchange(filter_, filter.toStdString()) != filter.toStdString()) {
        rearrange();
    }
}

void TableModel::sortBy(const std::string& column, bool descending) {
    sortName_ = column;
    descending_ = descending;
    rearrange();
}

void TableModel::sort(int column, Qt::SortOrder order) {
    sortBy(column >= 0 && column < columnCount() ? nameOf(column) : "", order == Qt::DescendingOrder);
}

int TableModel::sortColumn() const {
    const auto found =
        std::ranges::find(view_.columns, view_.sheet->findColumn(sortName_).value_or(SIZE_MAX));
    return found == view_.columns.end() ? -1 : static_cast<int>(found - view_.columns.begin());
}

void TableModel::rearrange() {
    const Arrangement arrangement{filter_, view_.sheet->findColumn(sortName_), descending_};
    ++generation_;
    if (view_.sheet->size() <= mostRowsAtOnce) {
        auto [view, complaint] = arranged(view_, arrangement, {});
        show(std::move(view), complaint);
        return;
    }
    jobs_.start(QString("view rows %1").arg(reinterpret_cast<quintptr>(this)),
                [self = QPointer(this), view = view_, arrangement,
                 generation = generation_](const Job& job) -> Jobs::Finish {
                    return [self, generation, result = arranged(view, arrangement, job)] {
                        if (self && self->generation_ == generation) {
                            self->show(result.first, result.second);
                        }
                    };
                });
}

void TableModel::show(View view, QString complaint) {
    beginResetModel();
    view_ = std::move(view);
    complaint_ = std::move(complaint);
    recentRows_.clear();
    endResetModel();
}

std::optional<int> TableModel::viewRow(int sourceRow) const {
    const auto found = std::ranges::find(*view_.rows, static_cast<std::uint32_t>(sourceRow));
    return found == view_.rows->end() ? std::nullopt
                                      : std::optional(static_cast<int>(found - view_.rows->begin()));
}

int TableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : count(*view_.rows);
}

int TableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : count(view_.columns);
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid() ||
        !contains(std::array<int, 4>{Qt::DisplayRole, Qt::ToolTipRole, Qt::TextAlignmentRole, shareRole},
                  role)) {
        return {};
    }
    if (role == Qt::TextAlignmentRole) {
        return headerData(index.column(), Qt::Horizontal, role);
    }
    if (!recentRows_.contains(index.row())) {
        constexpr size_t mostRecent = 512;
        recentRows_.erase(recentRows_.begin(),
                          recentRows_.size() > mostRecent ? recentRows_.end() : recentRows_.begin());
        recentRows_[index.row()] = view_.sheet->row(sourceRow(index.row()));
    }
    const size_t column = view_.columns.at(index.column());
    const Cell& cell = recentRows_[index.row()][column];
    if (role == shareRole) {
        const double largest = view_.sheet->largest(column).value_or(0);
        return largest > 0 ? std::max(numberIn(cell).value_or(0), 0.0) / largest : 0.0;
    }
    if (role == Qt::DisplayRole && !showsRawNames_ &&
        contains(std::array{"verdict", "cause"}, nameOf(index.column()))) {
        return toQt(toString(cell)).replace('_', ' ');
    }
    return role == Qt::ToolTipRole
               ? asTip(toQt(toString(cell)))
               : toQt(
                     singleLine(readableText(view_.sheet->heading().noteOn(nameOf(index.column())).unit, cell)
                                    .substr(0, 400)));
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) {
        return {};
    }
    if (role == Qt::TextAlignmentRole) {
        return static_cast<int>(
            Qt::AlignVCenter |
            (view_.sheet->largest(view_.columns[section]) ? Qt::AlignRight : Qt::AlignLeft));
    }
    if (role == Qt::ToolTipRole) {
        const std::string description = view_.sheet->heading().noteOn(nameOf(section)).description;
        return asTip(toQt(nameOf(section) + (description.empty() ? "" : ": " + description)));
    }
    if (role != Qt::DisplayRole) {
        return {};
    }
    const QString title = toQt(columnTitle(nameOf(section))).replace("estimated bytes saved", "est. saving");
    return " " + (showsRawNames_ ? toQt(nameOf(section)) : title.left(1).toUpper() + title.mid(1)) + " ";
}

} // namespace fusebench
