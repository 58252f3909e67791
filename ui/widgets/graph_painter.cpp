#include "ui/widgets/graph_painter.h"

#include "ui/widgets/colours.h"

#include <QFontDatabase>

namespace fusebench {
namespace {

constexpr double legibleScale = 0.4;

enum class Look : std::uint8_t { Kernel, Op, Library, Input, Unplanned, Output };

void paintShape(QPainter& painter, const QRectF& rect, Look look, const QPalette& palette,
                bool isSelected = false, bool isOutput = false) {
    const QColor paper = palette.color(QPalette::Base);
    const QColor grey = colours::tint(paper, palette.color(QPalette::Text), 0.55F);
    const QColor colour =
        look == Look::Kernel ? colours::kernel : (look == Look::Library ? colours::library : grey);
    const bool isFilled = look == Look::Kernel || look == Look::Library || look == Look::Input;
    painter.setBrush(colours::tint(paper, colour, isFilled ? 0.14F : 0));
    QPen pen(colour, 1.2, look == Look::Unplanned ? Qt::DashLine : Qt::SolidLine);
    if (isSelected || isOutput || look == Look::Output) {
        pen = isSelected ? QPen(colours::selected, 3.5) : QPen(palette.text(), 2.2);
    }
    painter.setPen(pen);
    const double radius =
        look == Look::Library ? 0 : std::min(rect.height() / 2, look == Look::Input ? 14.0 : 4.0);
    painter.drawRoundedRect(rect, radius, radius);
}

QPen wirePen(const QPalette& palette, bool throughMemory) {
    return {colours::tint(palette.color(QPalette::Base), palette.color(QPalette::Text),
                          throughMemory ? 0.6F : 0.4F),
            throughMemory ? 1.8 : 0.9};
}

} // namespace

GraphPainter::GraphPainter(const Document& document)
    : document_(document), font_(QFontDatabase::systemFont(QFontDatabase::FixedFont)) {
    font_.setStyleHint(QFont::Monospace);
    font_.setPixelSize(11);
    font_.setHintingPreference(QFont::PreferNoHinting);
    boldFont_ = font_;
    boldFont_.setBold(true);
    for (const auto& wire : document.drawing.wires) {
        const auto [left, right] = std::minmax_element(wire.points.begin(), wire.points.end(),
                                                       [](Point a, Point b) { return a.x < b.x; });
        wireBounds_.push_back(
            QRectF(QPointF(left->x, wire.points.front().y), QPointF(right->x, wire.points.back().y))
                .adjusted(-2, -2, 2, 2));
    }
}

void GraphPainter::paint(QPainter& painter, const QRectF& visible, const QPalette& palette,
                         const Focus& focus) const {
    const bool isLegible = painter.transform().m11() >= legibleScale;
    painter.setRenderHint(QPainter::Antialiasing, painter.transform().m11() > legibleScale / 4);
    for (const auto& box : document_.drawing.boxes) {
        if (const QRectF rect = toQt(box.rect); rect.intersects(visible)) {
            paintShape(painter, rect, Look::Kernel, palette, box.step == focus.step);
            const QRectF header(rect.topLeft(), QSizeF(rect.width(), lineHeight + 8));
            painter.fillRect(header.adjusted(0.5, 0.5, -0.5, 0), colours::kernel);
            if (isLegible) {
                painter.setFont(boldFont_);
                painter.setPen(Qt::white);
                painter.drawText(header, Qt::AlignCenter,
                                 QString::fromStdString(boxTitle(document_.plan().steps[box.step])));
            }
        }
    }
    paintWires(painter, visible, palette, focus);
    for (const auto& vertex : document_.drawing.vertices) {
        if (toQt(vertex.rect).intersects(visible)) {
            paintVertex(painter, vertex, palette, focus);
        }
    }
}

void GraphPainter::paintWires(QPainter& painter, const QRectF& visible, const QPalette& palette,
                              const Focus& focus) const {
    const auto selected = document_.graph.find(focus.node);
    const bool isTiny = painter.transform().m11() < legibleScale / 2;
    painter.setBrush(Qt::NoBrush);
    for (size_t i = 0; i < wireBounds_.size(); ++i) {
        const auto& wire = document_.drawing.wires[i];
        if (!wireBounds_[i].intersects(visible) || (isTiny && !wire.throughMemory)) {
            continue;
        }
        const auto& points = wire.points;
        auto point = std::partition_point(points.begin() + 1, points.end(),
                                          [&](Point each) { return each.y < visible.top(); }) -
                     1;
        QPainterPath path({point->x, point->y});
        for (; point + 1 != points.end() && point->y <= visible.bottom(); ++point) {
            const double middle = (point[0].y + point[1].y) / 2;
            path.cubicTo(point[0].x, middle, point[1].x, middle, point[1].x, point[1].y);
        }
        const QPen pen =
            wire.from == selected ? QPen(colours::selected, 2.5) : wirePen(palette, wire.throughMemory);
        painter.setPen(isTiny ? QPen(pen.color(), 0) : pen);
        painter.drawPath(path);
    }
}

void GraphPainter::paintVertex(QPainter& painter, const PlanDrawing::Vertex& vertex, const QPalette& palette,
                               const Focus& focus) const {
    const Node& node = document_.graph.nodes[vertex.node];
    const QRectF rect = toQt(vertex.rect);
    Look look = node.kind == NodeKind::Call ? Look::Unplanned : Look::Input;
    if (vertex.step) {
        look = document_.plan().steps[*vertex.step].kernel ? Look::Op : Look::Library;
    }
    const bool isSelected =
        node.name == focus.node || (look == Look::Library && focus.node.empty() && vertex.step == focus.step);
    if (painter.transform().m11() < legibleScale / 2 && !isSelected) {
        painter.fillRect(rect, look == Look::Library ? colours::library : palette.color(QPalette::Mid));
        return;
    }
    paintShape(painter, rect, look, palette, isSelected, vertex.isOutput);
    if (painter.transform().m11() >= legibleScale) {
        const QRectF line(rect.left(), rect.top() + 3, rect.width(), lineHeight);
        painter.setPen(palette.color(QPalette::Text));
        painter.setFont(boldFont_);
        painter.drawText(line, Qt::AlignCenter, QString::fromStdString(vertex.title));
        painter.setPen(colours::tint(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.7F));
        painter.setFont(font_);
        painter.drawText(line.translated(0, lineHeight), Qt::AlignCenter,
                         QString::fromStdString(vertex.detail));
    }
}

void GraphPainter::paintLegend(QPainter& painter, const QRect& area, const QPalette& palette) {
    const int height = painter.fontMetrics().height() + 10;
    const QRect strip(area.left(), area.bottom() - height + 1, area.width(), height);
    painter.fillRect(strip, palette.color(QPalette::Window));
    painter.setRenderHint(QPainter::Antialiasing);
    const std::array<std::pair<Look, QString>, 5> entries{
        {{Look::Kernel, QObject::tr("Fused kernel")},
         {Look::Library, QObject::tr("Library call")},
         {Look::Input, QObject::tr("Input")},
         {Look::Output, QObject::tr("Output")},
         {Look::Unplanned, QObject::tr("No work, such as a view")}}};
    int x = 10;
    for (const auto& [look, text] : entries) {
        paintShape(painter, QRectF(x, strip.center().y() - 5, 22, 12), look, palette);
        painter.setPen(palette.color(QPalette::WindowText));
        painter.drawText(strip.adjusted(x + 28, 0, 0, 0), Qt::AlignVCenter, text);
        x += 46 + painter.fontMetrics().horizontalAdvance(text);
    }
}

} // namespace fusebench
