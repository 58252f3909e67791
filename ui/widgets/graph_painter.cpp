#include "ui/widgets/graph_painter.h"

#include "ui/state/strings.h"
#include "ui/widgets/code_view.h"
#include "ui/widgets/colours.h"

#include <QPainterPath>

namespace fusebench {
namespace {

constexpr double legibleScale = 0.42;
constexpr double overviewScale = 0.2;

using Vertex = PlanDrawing::Vertex;

class Pass {
public:
    Pass(const GraphPainter& source, QPainter& painter, const QRectF& visible)
        : source_(source), drawing_(*source.scene.drawing), painter_(painter), visible_(visible),
          scale_(painter.transform().m22()), paper_(source.palette.color(QPalette::Base)),
          font_(fixedFont()) {
        font_.setPixelSize(11);
        font_.setHintingPreference(QFont::PreferNoHinting);
    }

    void paintAll() {
        painter_.setRenderHint(QPainter::Antialiasing, scale_ >= legibleScale);
        for (const auto& box : drawing_.boxes) {
            paintBox(box.rect, {&box.call, 1}, colours::kernel, box.title,
                     source_.highlight.calls.contains(box.call));
        }
        paintWires();
        for (const auto& fold : drawing_.folds) {
            if (paintBox(fold.rect, fold.calls, colours::ink(source_.palette, 0.6F), "+ " + fold.title,
                         toQt(fold.rect).intersects(visible_) && source_.highlight.has(fold))) {
                write(toQt(fold.rect).adjusted(0, headerHeight, 0, 0), toQt(fold.detail),
                      source_.palette.color(QPalette::Text));
            }
        }
        std::ranges::for_each(drawing_.vertices, [this](const Vertex& vertex) { paintVertex(vertex); });
        std::ranges::for_each(drawing_.labels, [this](const auto& label) { paintLabel(label); });
    }

    /// A block that would fall on the pixels of the one before it is left out.
    void paintBlocks() {
        const QTransform toPixels = painter_.transform();
        painter_.save();
        painter_.resetTransform();
        QRect last;
        const auto block = [&](const Rect& rect, const auto& colour) {
            const QRectF exact = toPixels.mapRect(toQt(rect));
            const QRect pixels(qRound(exact.x()), qRound(exact.y()), std::max(qRound(exact.width()), 1),
                               std::max(qRound(exact.height()), 1));
            if (toQt(rect).intersects(visible_) && !last.contains(pixels)) {
                painter_.fillRect(last = pixels, colour());
            }
        };
        for (const auto& box : drawing_.boxes) {
            block(box.rect, [&] { return colourOf({&box.call, 1}, colours::kernel); });
        }
        for (const auto& fold : drawing_.folds) {
            block(fold.rect, [&] { return colourOf(fold.calls, colours::ink(source_.palette, 0.6F)); });
        }
        for (const Vertex& vertex : drawing_.vertices) {
            if (isLibrary(vertex) || (vertex.call && drawing_.boxes.empty())) {
                block(vertex.rect, [&] {
                    return colourOf({&*vertex.call, 1},
                                    isLibrary(vertex) ? colours::library : colours::kernel);
                });
            } else if (!vertex.call && vertex.rect.height * scale_ > 1) {
                block(vertex.rect, [&] { return colours::ink(source_.palette, 0.3F); });
            }
        }
        painter_.setPen(QPen(colours::selected, 2));
        painter_.setBrush(Qt::NoBrush);
        for (const Vertex& vertex : drawing_.vertices) {
            if (source_.highlight.nodes.contains(vertex.node) ||
                (vertex.call && source_.highlight.calls.contains(*vertex.call))) {
                painter_.drawRect(toPixels.mapRect(toQt(vertex.rect)).adjusted(-1, -1, 1, 1));
            }
        }
        painter_.restore();
    }

    void paintWires() {
        const QColor inner = colours::ink(source_.palette, 0.4F);
        const QColor outer = colours::ink(source_.palette, 0.5F);
        painter_.setBrush(Qt::NoBrush);
        for (const auto& wire : drawing_.wires) {
            const auto& points = wire.points;
            if (points.back().y < visible_.top() || points.front().y > visible_.bottom() ||
                (points.back().y - points.front().y) * scale_ < 3 ||
                (scale_ < overviewScale && wire.ends[0] < 0)) {
                continue;
            }
            const bool isSelected = source_.highlight.nodes.contains(wire.from);
            const double width = std::max(wire.width, isSelected ? 2.5 : 0);
            // A pen of one pixel takes a much faster way.
            painter_.setPen(QPen(isSelected
                                     ? colours::selected
                                     : (wire.refused ? colours::bad : (wire.throughMemory ? outer : inner)),
                                 width * scale_ < 1.3 ? 0 : width, Qt::SolidLine, Qt::FlatCap));
            painter_.drawPath(pathOf(points));
        }
    }

private:
    QPainterPath pathOf(const std::vector<Point>& points) const {
        auto from = std::partition_point(points.begin() + 1, points.end(),
                                         [&](Point each) { return each.y < visible_.top(); }) -
                    1;
        QPainterPath path({from->x, from->y});
        for (auto to = from + 1; to != points.end() && from->y <= visible_.bottom(); ++to) {
            const double middle = (from->y + to->y) / 2;
            if ((to->y - from->y) * scale_ >= 3 || to + 1 == points.end()) {
                std::abs(to->x - from->x) * scale_ < 0.5 || scale_ < overviewScale
                    ? path.lineTo(to->x, to->y)
                    : path.cubicTo(from->x, middle, to->x, middle, to->x, to->y);
                from = to;
            }
        }
        return path;
    }

    bool isLibrary(const Vertex& vertex) const {
        return vertex.call && !source_.scene.plan->calls[*vertex.call].kernel;
    }

    QColor colourOf(std::span<const int> calls, const QColor& usual) const {
        return source_.colours.colourOf(calls).value_or(
            source_.colours.isScale() ? colours::ink(source_.palette, 0.3F) : usual);
    }

    void write(const QRectF& rect, const QString& text, const QColor& colour, bool isBold = false,
               int pixels = 11) {
        if (scale_ >= legibleScale && !text.isEmpty()) {
            font_.setBold(isBold);
            font_.setPixelSize(pixels);
            painter_.setFont(font_);
            painter_.setPen(colour);
            painter_.drawText(rect, Qt::AlignCenter | Qt::TextSingleLine | Qt::TextDontClip, text);
        }
    }

    QPen outline(const QColor& colour, bool isSelected, double width = 1.2) const {
        return isSelected ? QPen(colours::selected, std::max(3.5, 2 / scale_))
                          : QPen(colour, width * scale_ < 1.3 ? 0 : width);
    }

    bool paintBox(const Rect& place, std::span<const int> calls, const QColor& usual,
                  const std::string& title, bool isSelected) {
        const QRectF rect = toQt(place);
        if (!rect.intersects(visible_)) {
            return false;
        }
        const QColor colour = colourOf(calls, usual);
        const QRectF header(rect.topLeft(), QSizeF(rect.width(), headerHeight));
        painter_.fillRect(rect, colours::tint(paper_, colour, 0.14F));
        painter_.fillRect(header, colour);
        painter_.setBrush(Qt::NoBrush);
        painter_.setPen(outline(colour, isSelected));
        painter_.drawRect(rect);
        write(header, (toQt(title) + "  " + source_.colours.figureOf(calls)).trimmed(),
              colours::textOn(colour), true);
        return true;
    }

    void paintVertex(const Vertex& vertex) {
        const QRectF rect = toQt(vertex.rect);
        if (!rect.intersects(visible_)) {
            return;
        }
        const bool isInput = source_.scene.graph->nodes[vertex.node].kind != NodeKind::Call;
        const bool standsForCall = isLibrary(vertex) || (vertex.call && drawing_.boxes.empty());
        const std::span<const int> calls(standsForCall ? &*vertex.call : nullptr, standsForCall ? 1 : 0);
        const QColor colour = standsForCall
                                  ? colourOf(calls, isLibrary(vertex) ? colours::library : colours::kernel)
                                  : colours::ink(source_.palette, 0.55F);
        const bool isSelected = source_.highlight.nodes.contains(vertex.node) ||
                                (standsForCall && source_.highlight.calls.contains(*vertex.call));
        const QString figure = isLibrary(vertex) ? source_.colours.figureOf(calls) : QString();
        const QColor fill =
            figure.isEmpty() ? colours::tint(paper_, colour, standsForCall || isInput ? 0.18F : 0) : colour;
        QPen pen = vertex.isOutput ? outline(source_.palette.color(QPalette::Text), isSelected, 2.2)
                                   : outline(colour, isSelected);
        pen.setStyle(vertex.call || isInput || isSelected ? Qt::SolidLine : Qt::DashLine);
        painter_.setPen(pen);
        painter_.setBrush(fill);
        const double radius = isLibrary(vertex) || scale_ < legibleScale
                                  ? 0
                                  : std::min(rect.height() / 2, isInput ? 14.0 : 4.0);
        painter_.drawRoundedRect(rect, radius, radius);
        const QRectF line(rect.left(), rect.top() + 3, rect.width(), lineHeight);
        const QColor text = figure.isEmpty() ? source_.palette.color(QPalette::Text) : colours::textOn(fill);
        const bool hasTwoLines = !vertex.detail.empty();
        write(line,
              figure.isEmpty() || hasTwoLines
                  ? toQt(vertex.title)
                  : toQt(vertex.title)
                            .left(std::max<qsizetype>(
                                qRound(rect.width() / characterWidth) - figure.size() - 3, 0)) +
                        " " + figure,
              text, true);
        write(line.translated(0, lineHeight), hasTwoLines && !figure.isEmpty() ? figure : toQt(vertex.detail),
              figure.isEmpty() ? colours::ink(source_.palette, 0.7F) : text);
    }

    void paintLabel(const PlanDrawing::Label& label) {
        QRectF rect = toQt(label.rect);
        const bool isRefused = drawing_.wires[label.wire].refused.has_value();
        if (!rect.intersects(visible_) || (scale_ < legibleScale && !isRefused)) {
            return;
        }
        painter_.fillRect(scale_ < legibleScale ? QRectF() : rect, paper_);
        if (isRefused) {
            const QRectF mark(rect.left() + 2, rect.top(), rect.height(), rect.height());
            const QRectF cross = mark.adjusted(3.5, 3.5, -3.5, -3.5);
            painter_.setPen(Qt::NoPen);
            painter_.setBrush(colours::bad);
            painter_.drawEllipse(mark);
            painter_.setPen(QPen(Qt::white, 1.6));
            painter_.drawLines(
                {QLineF(cross.topLeft(), cross.bottomRight()), QLineF(cross.topRight(), cross.bottomLeft())});
            rect.setLeft(mark.right());
        }
        write(rect, toQt(label.text), colours::ink(source_.palette, 0.8F), false, 10);
    }

    const GraphPainter& source_;
    const PlanDrawing& drawing_;
    QPainter& painter_;
    QRectF visible_;
    double scale_;
    QColor paper_;
    QFont font_;
};

} // namespace

bool Highlight::has(const PlanDrawing::Fold& fold) const {
    return std::ranges::any_of(calls,
                               [&](int call) { return std::ranges::binary_search(fold.calls, call); }) ||
           std::ranges::any_of(nodes,
                               [&](NodeId node) { return std::ranges::binary_search(fold.nodes, node); });
}

void GraphPainter::paint(QPainter& painter, const QRectF& visible) const {
    Pass pass(*this, painter, visible);
    if (painter.transform().m22() >= overviewScale) {
        pass.paintAll();
    } else {
        pass.paintWires();
        pass.paintBlocks();
    }
}

void GraphPainter::paintOverview(QPainter& painter, const QRectF& visible) const {
    Pass(*this, painter, visible).paintBlocks();
}

void GraphPainter::paintLegend(QPainter& painter, const QRect& strip) const {
    painter.fillRect(strip, palette.color(QPalette::Window));
    painter.setRenderHint(QPainter::Antialiasing);
    int x = strip.left() + 8;
    // An entry that lacks room is left out.
    const auto add = [&](const QString& text, int width, const std::function<void(const QRectF&)>& draw) {
        if (const int end = x + width + 5 + painter.fontMetrics().horizontalAdvance(text);
            end < strip.right()) {
            draw(QRectF(x, strip.center().y() - 5, width, 12));
            painter.setPen(palette.color(QPalette::WindowText));
            painter.drawText(QRect(x + width + 5, strip.top(), end, strip.height()), Qt::AlignVCenter, text);
            x = end + 14;
        }
    };
    const auto shape = [&](const QColor& colour, double radius, float fill,
                           Qt::PenStyle style = Qt::SolidLine, double width = 1.2) {
        return [=, &painter, paper = palette.color(QPalette::Base)](const QRectF& rect) {
            painter.setPen(QPen(colour, width, style));
            painter.setBrush(colours::tint(paper, colour, fill));
            painter.drawRoundedRect(rect, radius, radius);
        };
    };
    if (colours.isScale()) {
        add(colours.title(), 0, [](const QRectF&) {});
        add(QObject::tr("0 to %1").arg(colours.format(colours.highest())),
            colours.highest() > 0 ? 70 : strip.width(), [&](const QRectF& rect) {
                QLinearGradient ramp(rect.topLeft(), rect.topRight());
                ramp.setStops({{0, colours::heat(0)}, {0.5, colours::heat(0.5)}, {1, colours::heat(1)}});
                painter.fillRect(rect, ramp);
            });
    } else {
        add(QObject::tr("Kernel"), 18, shape(colours::kernel, 0, 1));
        add(QObject::tr("Library call"), 18, shape(colours::library, 0, 0.18F));
    }
    add(QObject::tr("✗ Refused fusion"), 18,
        [&](const QRectF& rect) { painter.fillRect(rect.adjusted(0, 4, 0, -4), colours::bad); });
    add(QObject::tr("Wider: more bytes"), 18, [&](const QRectF& rect) {
        painter.fillRect(rect.adjusted(0, 4, 0, -4), colours::ink(palette, 0.5F));
    });
    add(QObject::tr("Input"), 18, shape(colours::ink(palette, 0.55F), 6, 0.18F));
    add(QObject::tr("Output"), 18, shape(palette.color(QPalette::Text), 3, 0, Qt::SolidLine, 2.2));
    add(QObject::tr("View"), 18, shape(colours::ink(palette, 0.55F), 3, 0, Qt::DashLine));
}

} // namespace fusebench
