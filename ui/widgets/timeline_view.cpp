#include "ui/widgets/timeline_view.h"

#include "core/formats/output/timelines.h"
#include "core/support/text.h"
#include "ui/state/strings.h"
#include "ui/widgets/colours.h"

#include <QMouseEvent>
#include <QPainter>
#include <QRegularExpression>
#include <QToolTip>
#include <cmath>
#include <set>

namespace fusebench {
namespace {

/// The mouse may move so far within a click.
constexpr int slack = 4;

/// The stack that holds at a position. There must be one.
const Stack& stackAt(const std::vector<Stack>& memory, double position) {
    const auto next = std::ranges::upper_bound(memory, position, {}, &Stack::start);
    return next == memory.begin() ? *next : next[-1];
}

} // namespace

TimelineView::TimelineView(const QString& name, bool isShort) : isShort_(isShort) {
    setObjectName(name);
    setFocusPolicy(Qt::StrongFocus);
    setSizePolicy(QSizePolicy::Expanding, isShort ? QSizePolicy::Fixed : QSizePolicy::Expanding);
}

void TimelineView::setLanes(std::shared_ptr<const Lanes> lanes) {
    const bool isAsLong = std::exchange(lanes_, std::move(lanes))->length == lanes_->length;
    shown_.clear();
    std::set<BarKind> kinds;
    for (const Lane& lane : lanes_->lanes) {
        const bool isDetail = lane.title.empty() || lane.title == "Host" || lane.title.starts_with("Rank");
        if (!isShort_ || !isDetail) {
            shown_.push_back(&lane);
            std::ranges::for_each(lane.bars, [&](const Bar& bar) { kinds.insert(bar.kind); });
        }
    }
    legend_.clear();
    for (const BarKind kind : kinds) {
        if (*titleOf(kind) != '\0') {
            legend_.emplace_back(colourOf(kind), titleOf(kind));
        }
    }
    peakBytes_ = 0;
    for (const Stack& stack : lanes_->memory) {
        peakBytes_ = std::max(peakBytes_, stack.total());
    }
    if (!isAsLong) {
        range_.reset();
        showRange(0, lanes_->length);
    }
    updateGeometry();
    update();
}

void TimelineView::setHighlight(std::vector<bool> items) {
    highlight_ = std::move(items);
    update();
}

void TimelineView::showRange(double from, double to) {
    const double whole = lanes_->length > 0 ? lanes_->length : 1;
    const double length = std::clamp(to - from, whole * 1e-8, whole);
    from_ = std::clamp(from, 0.0, whole - length);
    to_ = from_ + length;
    update();
}

void TimelineView::zoom(double factor, int x) {
    const double fixed = positionAt(x);
    showRange(fixed - (fixed - from_) / factor, fixed + (to_ - fixed) / factor);
}

QRect TimelineView::rectOf(const std::string& label) const {
    for (size_t lane = 0; lane < shown_.size(); ++lane) {
        for (const Bar& bar : barsToDraw(*shown_[lane], from_, to_, grain())) {
            if (lanes_->labels[bar.label] == label) {
                return QRectF(xOf(bar.start), topOf(lane), std::max(bar.length / grain(), 1.0), rowHeight())
                    .toRect();
            }
        }
    }
    return {};
}

QSize TimelineView::sizeHint() const {
    const int memoryRows = isShort_ ? 2 : 5;
    return {600, topOf(shown_.size() + 1 + (peakBytes_ > 0 ? memoryRows + 1 : 0))};
}

QRect TimelineView::memoryArea() const {
    return {QPoint(gutter(), topOf(shown_.size() + 1)), QPoint(width() - 1, height() - rowHeight() - 1)};
}

QColor TimelineView::colourOfBar(BarKind kind) const {
    if (kind == BarKind::Group || kind == BarKind::Host) {
        return colours::ink(palette(), kind == BarKind::Group ? 0.16F : 0.09F);
    }
    return colourOf(kind);
}

void TimelineView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    if (lanes_->length <= 0) {
        return;
    }
    paintAxis(painter);
    for (size_t lane = 0; lane < shown_.size(); ++lane) {
        paintLane(painter, lane);
    }
    paintLegend(painter);
    if (peakBytes_ > 0) {
        paintMemory(painter);
    }
    if (range_) {
        QColor veil = colours::selected;
        veil.setAlphaF(0.25F);
        const QRectF part(QPointF(std::max<double>(xOf(range_->first), gutter()), 0),
                          QPointF(std::min<double>(xOf(range_->second), width()), height()));
        painter.fillRect(part.isValid() ? part : QRectF(), veil);
    }
}

void TimelineView::paintAxis(QPainter& painter) const {
    const double least = grain() * 1.5 * fontMetrics().horizontalAdvance("888.888 ms");
    const double decade =
        lanes_->isTime ? std::pow(10, std::floor(std::log10(least))) : std::exp2(std::ceil(std::log2(least)));
    double interval = decade;
    for (const double factor : {2, 5, 10}) {
        interval = interval < least ? decade * factor : interval;
    }
    // Far in, the ticks differ only in digits that a time is not written with.
    const double first = std::ceil(from_ / interval) * interval;
    const bool isRelative = interval < first / 200;
    for (int tick = 0; first + tick * interval < to_; ++tick) {
        const double position = first + tick * interval;
        const int x = static_cast<int>(xOf(position));
        static const QRegularExpression zeros(R"((\.\d*[1-9])0+ |\.0+ )");
        QString text = isRelative && tick > 0 ? "+" + toQt(lanes_->format(tick * interval))
                                              : toQt(lanes_->format(position));
        text.replace(zeros, "\\1 ");
        painter.fillRect(x, 2, 1, rowHeight() - 3, colours::ink(palette(), 0.3F));
        painter.setPen(colours::ink(palette(), 0.7F));
        if (x + 4 + fontMetrics().horizontalAdvance(text) < width()) {
            painter.drawText(QRect(x + 4, 0, width(), rowHeight()), Qt::AlignVCenter, text);
        }
    }
}

void TimelineView::paintLane(QPainter& painter, size_t lane) const {
    painter.setPen(colours::ink(palette(), 0.7F));
    painter.drawText(QRect(3, topOf(lane), gutter(), rowHeight()), Qt::AlignVCenter,
                     toQt(shown_[lane]->title));
    const int leftmost = gutter();
    const double perUnit = 1 / grain();
    const int shortestLabel = 4 * fontMetrics().averageCharWidth();
    const QRect row(0, topOf(lane), 0, rowHeight() - 2);
    for (const Bar& bar : barsToDraw(*shown_[lane], from_, to_, grain())) {
        const auto pixelOf = [&](double position) {
            return static_cast<int>(
                std::lround(std::clamp<double>(leftmost + (position - from_) * perUnit, leftmost, width())));
        };
        const int left = pixelOf(bar.start);
        const int length = pixelOf(bar.end()) - left;
        const QRect area(left, row.top(), std::max(length - (length > 3 ? 1 : 0), bar.end() > from_ ? 1 : 0),
                         row.height());
        const QColor colour = colourOfBar(bar.kind);
        painter.fillRect(area, colour);
        if (bar.kind != BarKind::Group && bar.item >= 0 && bar.item < std::ssize(highlight_) &&
            highlight_[bar.item]) {
            painter.fillRect(area.adjusted(0, area.height() - 4, 0, 2), palette().text());
        }
        if (length >= shortestLabel) {
            const QString label = toQt(lanes_->labels[bar.label]);
            const QString whole = label + " · " + toQt(lanes_->format(bar.length));
            const int room = area.width() - 5;
            // The end of "layers.12" is what tells it from its neighbours.
            const bool isNumbered = bar.kind == BarKind::Group && !label.isEmpty() && label.back().isDigit();
            const QString text =
                fontMetrics().horizontalAdvance(whole) <= room
                    ? whole
                    : fontMetrics().elidedText(label, isNumbered ? Qt::ElideLeft : Qt::ElideRight, room);
            painter.setPen(colours::textOn(colour));
            painter.drawText(area.adjusted(3, 0, 0, 0), Qt::AlignVCenter | Qt::TextSingleLine,
                             text.size() > 1 ? text : "");
        }
    }
}

void TimelineView::paintLegend(QPainter& painter) const {
    const auto paintKeys = [&](const std::vector<std::pair<QColor, QString>>& keys, int top) {
        painter.setPen(colours::ink(palette(), 0.7F));
        for (int x = gutter(); const auto& [colour, title] : keys) {
            painter.fillRect(x, top + rowHeight() / 2 - 5, 10, 10, colour);
            painter.drawText(QRect(x + 14, top, width(), rowHeight()), Qt::AlignVCenter, title);
            x += fontMetrics().horizontalAdvance(title) + 28;
        }
    };
    paintKeys(legend_, topOf(shown_.size()));
    std::vector<std::pair<QColor, QString>> owners;
    for (size_t owner = 0; owner < lanes_->owners.size(); ++owner) {
        if (std::ranges::any_of(lanes_->memory,
                                [&](const Stack& stack) { return 200 * stack.bytes[owner] > peakBytes_; })) {
            owners.emplace_back(colours::legible(palette(), colourOfOwner(owner)),
                                toQt(lanes_->owners[owner]));
        }
    }
    paintKeys(owners, height() - rowHeight());
}

void TimelineView::paintMemory(QPainter& painter) const {
    const QRect area = memoryArea();
    painter.setPen(colours::ink(palette(), 0.7F));
    painter.drawText(QRect(3, area.top(), gutter(), 2 * rowHeight()), Qt::AlignTop,
                     toQt(formatBytes(peakBytes_)) + tr("\ncomputed"));
    std::vector<QColor> paints;
    for (size_t owner = 0; owner < lanes_->owners.size(); ++owner) {
        paints.push_back(colours::legible(palette(), colourOfOwner(owner)));
    }
    const double pixelsPerByte = area.height() / static_cast<double>(peakBytes_);
    const double step = grain();
    for (int x = area.left(), next = x; x <= area.right(); x = next) {
        const Stack& stack = stackAt(lanes_->memory, from_ + (x - area.left()) * step);
        while (++next <= area.right() &&
               &stackAt(lanes_->memory, from_ + (next - area.left()) * step) == &stack) {
        }
        double bottom = area.bottom() + 1;
        for (size_t owner = 0; owner < paints.size(); ++owner) {
            const double top = bottom - pixelsPerByte * static_cast<double>(stack.bytes[owner]);
            painter.fillRect(x, qRound(top), next - x, qRound(bottom) - qRound(top), paints[owner]);
            bottom = top;
        }
    }
}

const Bar* TimelineView::barUnder(const QPoint& point) const {
    const auto lane = static_cast<size_t>(point.y() / rowHeight() - 1);
    return lane < shown_.size() && point.x() >= gutter()
               ? barAt(*shown_[lane], positionAt(point.x()), 2 * grain())
               : nullptr;
}

QString TimelineView::tipAt(const QPoint& point) const {
    if (const Bar* bar = barUnder(point)) {
        return toQt(lanes_->labels[bar->label] + " · " + lanes_->format(bar->length) + "\n" +
                    lanes_->labels[bar->detail])
            .trimmed();
    }
    QStringList lines;
    for (size_t owner = 0; peakBytes_ > 0 && memoryArea().contains(point) && owner < lanes_->owners.size();
         ++owner) {
        if (const int64_t bytes = stackAt(lanes_->memory, positionAt(point.x())).bytes[owner]; bytes > 0) {
            lines.push_front(toQt(lanes_->owners[owner] + " " + formatBytes(bytes)));
        }
    }
    return lines.join('\n');
}

bool TimelineView::event(QEvent* event) {
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        QToolTip::showText(help->globalPos(), asTip(tipAt(help->pos())), this);
        return true;
    }
    return QWidget::event(event);
}

void TimelineView::mousePressEvent(QMouseEvent* event) {
    pressedAt_ = event->pos();
    if (event->button() == Qt::LeftButton && std::exchange(range_, std::nullopt)) {
        update();
        Q_EMIT rangeChosen(0, 0);
    }
}

void TimelineView::mouseMoveEvent(QMouseEvent* event) {
    if (!event->buttons().testFlag(Qt::LeftButton)) {
        pan(std::exchange(pressedAt_, event->pos()).x() - event->pos().x());
    } else if (range_ || std::abs(event->pos().x() - pressedAt_.x()) > slack) {
        range_ = std::minmax({std::clamp(positionAt(pressedAt_.x()), from_, to_),
                              std::clamp(positionAt(event->pos().x()), from_, to_)});
        update();
    }
}

void TimelineView::mouseReleaseEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton) {
        return;
    }
    if (range_) {
        Q_EMIT rangeChosen(range_->first, range_->second);
    } else if (const Bar* bar = barUnder(event->pos())) {
        Q_EMIT picked(Bar(*bar));
    }
}

void TimelineView::mouseDoubleClickEvent(QMouseEvent* event) {
    const Bar* bar = barUnder(event->pos());
    bar != nullptr ? showRange(bar->start - bar->length / 10, bar->end() + bar->length / 10)
                   : showRange(0, lanes_->length);
}

void TimelineView::wheelEvent(QWheelEvent* event) {
    const QPoint turn = event->angleDelta();
    if (event->modifiers().testFlag(Qt::ShiftModifier) || std::abs(turn.x()) > std::abs(turn.y())) {
        pan(-(turn.x() + turn.y()));
    } else {
        zoom(std::pow(1.3, turn.y() / 120.0), qRound(event->position().x()));
    }
}

void TimelineView::keyPressEvent(QKeyEvent* event) {
    const int middle = (gutter() + width()) / 2;
    switch (event->key()) {
    case Qt::Key_Left:
    case Qt::Key_Right:
        return pan(event->key() == Qt::Key_Left ? -width() / 8.0 : width() / 8.0);
    case Qt::Key_Plus:
    case Qt::Key_Equal:
    case Qt::Key_Minus:
        return zoom(event->key() == Qt::Key_Minus ? 1 / 1.5 : 1.5, middle);
    case Qt::Key_F:
        return showRange(0, lanes_->length);
    case Qt::Key_Z:
        return range_ ? showRange(range_->first, range_->second) : void();
    default:
        QWidget::keyPressEvent(event);
    }
}

} // namespace fusebench
