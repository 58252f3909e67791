// Paints a drawn plan. Its cost follows what is visible, and small things lose their detail.
#pragma once

#include "core/workbench/document.h"
#include "ui/state/selection.h"

#include <QPainter>
#include <QPainterPath>
#include <QPalette>

namespace fusebench {

inline QRectF toQt(const Rect& rect) {
    return {rect.x, rect.y, rect.width, rect.height};
}

class GraphPainter {
public:
    /// The document must outlive the painter.
    explicit GraphPainter(const Document& document);

    /// `painter` has the drawing's coordinates, and `visible` is the part to paint.
    void paint(QPainter& painter, const QRectF& visible, const QPalette& palette, const Focus& focus) const;
    /// In the widget's coordinates, along the bottom of `area`.
    static void paintLegend(QPainter& painter, const QRect& area, const QPalette& palette);

private:
    void paintWires(QPainter& painter, const QRectF& visible, const QPalette& palette,
                    const Focus& focus) const;
    void paintVertex(QPainter& painter, const PlanDrawing::Vertex& vertex, const QPalette& palette,
                     const Focus& focus) const;

    const Document& document_;
    std::vector<QRectF> wireBounds_;
    QFont font_;
    QFont boldFont_;
};

} // namespace fusebench
