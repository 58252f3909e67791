#include "ui/widgets/stall_gutter.h"

#include "ui/state/strings.h"
#include "ui/widgets/colours.h"

#include <QHelpEvent>
#include <QPainter>
#include <QTextBlock>
#include <QToolTip>

namespace fusebench {

StallGutter::StallGutter(QPlainTextEdit& listing) : listing_(listing) {
    setObjectName(listing.objectName() + " stalls");
    setFont(listing.font());
    setFixedWidth(fontMetrics().horizontalAdvance("100% "));
    hide();
    connect(&listing, &QPlainTextEdit::updateRequest, this, [this] { update(); });
}

void StallGutter::setStalls(const std::vector<StalledLine>& stalls) {
    stalls_ = stalls;
    setVisible(!stalls.empty());
    if (!stalls.empty()) {
        listing_.setTextCursor(QTextCursor(listing_.document()->findBlockByNumber(stalls[0].line - 1)));
        listing_.centerCursor();
    }
    update();
}

std::vector<std::pair<const StalledLine*, QRect>> StallGutter::visibleStalls() const {
    const int top = mapFromGlobal(listing_.viewport()->mapToGlobal(QPoint())).y();
    const int first = listing_.cursorForPosition({0, 0}).blockNumber();
    const int last = listing_.cursorForPosition({0, listing_.viewport()->height() - 1}).blockNumber();
    std::vector<std::pair<const StalledLine*, QRect>> visible;
    for (const StalledLine& each : stalls_) {
        if (each.line > first && each.line <= last + 1) {
            const QRect line =
                listing_.cursorRect(QTextCursor(listing_.document()->findBlockByNumber(each.line - 1)));
            visible.emplace_back(&each, QRect(0, top + line.top(), width(), line.height()));
        }
    }
    return visible;
}

void StallGutter::paintEvent(QPaintEvent* /*event*/) {
    constexpr double leastShare = 0.005;
    QPainter painter(this);
    const QColor fill = colours::tint(palette().color(QPalette::Window), colours::bad, 0.45F);
    for (const auto& [stall, row] : visibleStalls()) {
        if (stall->share >= leastShare) {
            painter.fillRect(row.x(), row.y(), qRound(row.width() * stall->share / stalls_[0].share),
                             row.height() - 1, fill);
            painter.drawText(row.adjusted(0, 0, -3, 0), Qt::AlignRight | Qt::AlignVCenter,
                             QString("%1%").arg(qRound(100 * stall->share)));
        }
    }
}

bool StallGutter::event(QEvent* event) {
    if (const auto* help = dynamic_cast<QHelpEvent*>(event)) {
        for (const auto& [stall, row] : visibleStalls()) {
            if (row.contains(help->pos())) {
                QToolTip::showText(help->globalPos(),
                                   asTip(tr("%1% of the samples, mostly %2")
                                             .arg(qRound(100 * stall->share))
                                             .arg(toQt(describeStall(stall->reason)))),
                                   this, row);
                return true;
            }
        }
    }
    return QWidget::event(event);
}

} // namespace fusebench
