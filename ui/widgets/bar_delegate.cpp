#include "ui/widgets/bar_delegate.h"

#include "ui/widgets/colours.h"

#include <QPainter>
#include <QRegularExpression>

namespace fusebench {
namespace {

constexpr int inset = 6;

QString fitted(QString text, const QFontMetrics& metrics, int width) {
    static const QRegularExpression prefix("triton_[a-z]{3}_fused_+"); // It tells no kernel from another.
    text = metrics.horizontalAdvance(text) > width ? text.replace(prefix, "…") : text;
    const bool isSentence = text.count(' ') > 2 && !text.back().isDigit() && !text.endsWith("backward");
    return metrics.elidedText(text, isSentence ? Qt::ElideRight : Qt::ElideMiddle, width);
}

} // namespace

BarDelegate::BarDelegate(QObject* parent, std::function<double(const QModelIndex&)> share)
    : QStyledItemDelegate(parent), share_(std::move(share)) {}

void BarDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                        const QModelIndex& index) const {
    const bool isSelected = option.state.testFlag(QStyle::State_Selected);
    if (isSelected) {
        painter->fillRect(option.rect, option.palette.highlight());
    }
    if (const double share = share_(index); share > 0) {
        QRectF bar = option.rect.adjusted(2, 2, -2, -2);
        bar.setWidth(std::max(bar.width() * std::min(share, 1.0), 1.0));
        QColor colour = isSelected ? option.palette.color(QPalette::HighlightedText)
                                   : colours::legible(option.palette, colours::kernel);
        colour.setAlphaF(isSelected ? 0.25F : 0.35F);
        painter->fillRect(bar, colour);
    }
    const QString text = index.data().toString();
    const QVariant alignment = index.data(Qt::TextAlignmentRole);
    const QVariant font = index.data(Qt::FontRole);
    const QRect area = option.rect.adjusted(inset, 0, -inset + 1, 0);
    painter->setFont(font.isValid() ? font.value<QFont>() : option.font);
    painter->setPen(option.palette.color(isSelected ? QPalette::HighlightedText : QPalette::Text));
    painter->drawText(area, Qt::TextSingleLine | (alignment.isValid() ? alignment.toInt() : Qt::AlignVCenter),
                      fitted(text, painter->fontMetrics(), area.width()));
}

QSize BarDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    return {option.fontMetrics.horizontalAdvance(index.data().toString()) + 2 * inset + 2,
            option.fontMetrics.height() + 5};
}

} // namespace fusebench
