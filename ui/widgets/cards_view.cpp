#include "ui/widgets/cards_view.h"

#include "ui/state/strings.h"
#include "ui/widgets/colours.h"

#include <QMouseEvent>
#include <QPainter>
#include <QPainterPath>
#include <QScrollBar>
#include <QToolTip>

namespace fusebench {
namespace {

constexpr int gap = 8;
constexpr int inset = 6;
/// The costliest card is so much wider than its text needs.
constexpr int widestExtra = 150;

} // namespace

CardsView::CardsView(const QString& name) {
    setObjectName(name);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setFocusPolicy(Qt::StrongFocus);
}

void CardsView::setCards(Cards cards, std::function<std::string(double)> format) {
    cards_ = std::move(cards);
    format_ = std::move(format);
    selected_ = other_ = std::nullopt;
    highestCost_ = 0;
    for (const Card& card : cards_.cards) {
        highestCost_ = std::max(highestCost_, card.cost.value_or(0));
    }
    layOut();
}

void CardsView::setSelection(std::optional<int> call, std::optional<int> otherCall) {
    const auto cardOf = [&](std::optional<int> of) {
        return of && *of < count(cards_.ofCalls) ? std::optional(cards_.ofCalls[*of]) : std::nullopt;
    };
    selected_ = cardOf(call);
    other_ = cardOf(otherCall);
    if (selected_) {
        const QRect both = rectOf(*selected_) | rectOf(other_.value_or(*selected_));
        if (!viewport()->rect().contains(both)) {
            verticalScrollBar()->setValue(verticalScrollBar()->value() + both.center().y() -
                                          viewport()->height() / 2);
        }
    }
    viewport()->update();
}

QRect CardsView::rectOf(int card) const {
    return rects_.at(card).translated(0, -verticalScrollBar()->value());
}

QRect CardsView::markOf(int card) const {
    const int size = fontMetrics().height();
    return {rectOf(card).right() - size - 2, rectOf(card).bottom() - size - inset, size, size};
}

QString CardsView::headOf(const Card& card) const {
    const QString title = toQt(card.title);
    return fontMetrics().elidedText(title.left(1).toUpper() + title.mid(1), Qt::ElideMiddle, 260) +
           (card.cost ? " · " + toQt(format_(*card.cost)) : "");
}

QString CardsView::footOf(const Card& card) const {
    return (toQt(card.module) + (card.calls.size() > 1 ? QString(" ×%1").arg(card.calls.size()) : ""))
        .trimmed();
}

void CardsView::layOut() {
    const int line = fontMetrics().height();
    const int room = viewport()->width() - 2 * gap;
    rects_.assign(cards_.cards.size(), {});
    frames_.clear();
    QRect row(gap, gap, 0, 0); // The groups that stand side by side.
    for (const CardGroup& group : cards_.groups) {
        QPoint next(gap, line + gap);
        QRect frame(0, 0,
                    fontMetrics().horizontalAdvance(toQt(group.title + " · " + format_(group.cost))) * 9 / 8 +
                        2 * gap,
                    0);
        for (const int id : group.cards) {
            const Card& card = cards_.cards[id];
            const int text = std::max(fontMetrics().horizontalAdvance(headOf(card)),
                                      fontMetrics().horizontalAdvance(footOf(card)) + line);
            const int extra =
                highestCost_ > 0 ? qRound(widestExtra * card.cost.value_or(0) / highestCost_) : 0;
            const QSize size(std::min(text + 2 * inset + extra, room - 2 * gap), 2 * line + 2 * inset + 2);
            if (next.x() > gap && next.x() + size.width() + gap > room) {
                next = {gap, next.y() + size.height() + gap};
            }
            rects_[id] = {next, size};
            next.rx() += size.width() + gap;
            frame.setSize(frame.size().expandedTo({next.x(), next.y() + size.height() + gap}));
        }
        if (row.width() > 0 && row.width() + frame.width() > room) {
            row = {gap, row.top() + row.height() + gap, 0, 0};
        }
        frame.moveTo(row.left() + row.width(), row.top());
        row.setSize({row.width() + frame.width() + gap, std::max(row.height(), frame.height())});
        for (const int id : group.cards) {
            rects_[id].translate(frame.topLeft());
        }
        frames_.push_back(frame);
    }
    verticalScrollBar()->setRange(0, std::max(row.bottom() + gap - viewport()->height(), 0));
    verticalScrollBar()->setPageStep(viewport()->height());
    verticalScrollBar()->setSingleStep(line);
    viewport()->update();
}

void CardsView::resizeEvent(QResizeEvent* /*event*/) {
    layOut();
}

void CardsView::paintCard(QPainter& painter, int id) const {
    const Card& card = cards_.cards[id];
    const QRect area = rectOf(id);
    const QColor colour = colours::legible(palette(), card.isLibrary ? colours::library : colours::kernel);
    const double share = highestCost_ > 0 ? card.cost.value_or(0) / highestCost_ : 0;
    const bool isSelected = id == selected_ || id == other_;
    const int radius = card.isLibrary ? 10 : 2;
    painter.setPen(QPen(isSelected ? colours::selected : colour, isSelected ? 3 : 1));
    painter.setBrush(
        colours::tint(palette().color(QPalette::Base), colour, static_cast<float>(0.06 + 0.5 * share)));
    painter.drawRoundedRect(QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
    const QRect text = area.adjusted(inset, inset, -inset + 2, -inset);
    painter.setPen(palette().color(QPalette::Text));
    painter.drawText(text, Qt::AlignTop | Qt::TextSingleLine, headOf(card));
    painter.setPen(colours::ink(palette(), 0.7F));
    painter.drawText(text, Qt::AlignBottom | Qt::TextSingleLine, footOf(card));
    if (!card.refusals.empty()) {
        painter.setPen(colours::legible(palette(), colours::bad));
        painter.drawText(markOf(id), Qt::AlignCenter, "✗");
    }
}

void CardsView::paintEdge(QPainter& painter, int from, int to) const {
    const QRect source = rectOf(from);
    const QRect target = rectOf(to);
    const QPointF start(source.center().x(), target.top() < source.top() ? source.top() : source.bottom());
    const QPointF end(target.center().x(), target.top() > source.top() ? target.top() : target.bottom());
    const QPointF leaving(0, start.y() > source.top() ? 22 : -22);
    const QPointF arriving(0, end.y() > target.top() ? 22 : -22);
    QPainterPath path(start);
    path.cubicTo(start + leaving, end + arriving, end);
    const QColor colour =
        cards_.cards[to].refusals.contains(from) ? colours::bad : colours::ink(palette(), 0.6F);
    painter.strokePath(
        path, QPen(colour, 1.5, cards_.cards[to].refusals.contains(from) ? Qt::DashLine : Qt::SolidLine));
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    painter.drawPolygon(
        QPolygonF({end, end + arriving / 3 + QPointF(4, 0), end + arriving / 3 - QPointF(4, 0)}));
}

void CardsView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(viewport());
    painter.setRenderHint(QPainter::Antialiasing);
    QFont bold = font();
    bold.setBold(true);
    for (size_t position = 0; position < frames_.size(); ++position) {
        const CardGroup& group = cards_.groups[position];
        const QRect frame = frames_[position].translated(0, -verticalScrollBar()->value());
        painter.fillRect(frame, colours::ink(palette(), 0.05F));
        painter.setFont(bold);
        painter.setPen(palette().color(QPalette::Text));
        const QStringList words{toQt(group.title), group.cost > 0 ? toQt(format_(group.cost)) : ""};
        painter.drawText(frame.adjusted(gap, gap / 2, 0, 0), Qt::AlignTop | Qt::TextSingleLine,
                         words.join(words.contains("") ? "" : " · "));
        painter.setFont(font());
        for (const int card : group.cards) {
            if (rectOf(card).intersects(viewport()->rect())) {
                paintCard(painter, card);
            }
        }
    }
    if (selected_) {
        const Card& card = cards_.cards[*selected_];
        std::ranges::for_each(card.inputs, [&](int from) { paintEdge(painter, from, *selected_); });
        std::ranges::for_each(card.outputs, [&](int to) { paintEdge(painter, *selected_, to); });
    }
}

std::optional<int> CardsView::cardAt(const QPoint& point) const {
    for (int card = 0; card < count(rects_); ++card) {
        if (rectOf(card).contains(point)) {
            return card;
        }
    }
    return std::nullopt;
}

bool CardsView::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QAbstractScrollArea::viewportEvent(event);
    }
    const auto* help = static_cast<QHelpEvent*>(event);
    const auto card = cardAt(help->pos());
    const bool isOnMark =
        card && !cards_.cards[*card].refusals.empty() && markOf(*card).contains(help->pos());
    const QString tip =
        isOnMark ? tr("A refused fusion. Click it for the reason.") : tr("Double-click for its FX nodes.");
    QToolTip::showText(help->globalPos(), card ? tip : QString(), this);
    return true;
}

void CardsView::mousePressEvent(QMouseEvent* event) {
    const auto id = cardAt(event->pos());
    if (!id) {
        return;
    }
    const Card& card = cards_.cards[*id];
    if (!card.refusals.empty() && markOf(*id).contains(event->pos())) {
        const auto [first, second] = card.refusals.begin()->second;
        Q_EMIT picked(second, first);
    } else {
        Q_EMIT picked(card.calls[0], std::nullopt);
    }
}

void CardsView::mouseDoubleClickEvent(QMouseEvent* event) {
    if (const auto card = cardAt(event->pos())) {
        Q_EMIT opened(cards_.cards[*card].calls[0]);
    }
}

void CardsView::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const bool isArrow =
        key == Qt::Key_Left || key == Qt::Key_Right || key == Qt::Key_Up || key == Qt::Key_Down;
    if (selected_ && (key == Qt::Key_Return || key == Qt::Key_Enter)) {
        Q_EMIT opened(cards_.cards[*selected_].calls[0]);
        return;
    }
    if (!isArrow || cards_.cards.empty()) {
        return QAbstractScrollArea::keyPressEvent(event);
    }
    int next = selected_ ? *selected_ + (key == Qt::Key_Left ? -1 : 1) : 0;
    if (selected_ && (key == Qt::Key_Up || key == Qt::Key_Down)) {
        const Card& card = cards_.cards[*selected_];
        const std::set<int>& ends = key == Qt::Key_Up ? card.inputs : card.outputs;
        next = ends.empty() ? *selected_
                            : std::ranges::max(ends, {}, [&](int end) { return cards_.cards[end].cost; });
    }
    Q_EMIT picked(cards_.cards[std::clamp(next, 0, count(cards_.cards) - 1)].calls[0], std::nullopt);
}

} // namespace fusebench
