// Draws a cell with a bar behind its text. Names lose their middle if they lack room, and sentences their
// end.
#pragma once

#include <QStyledItemDelegate>

namespace fusebench {

class BarDelegate : public QStyledItemDelegate {
public:
    /// `share` gives the bar's length, from 0 to 1.
    BarDelegate(QObject* parent, std::function<double(const QModelIndex&)> share);

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

private:
    std::function<double(const QModelIndex&)> share_;
};

} // namespace fusebench
