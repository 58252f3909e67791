// Paints a drawn plan. Its cost follows what is visible: small things lose their detail, and then merge.
#pragma once

#include "core/layout/plan_drawing.h"
#include "ui/widgets/call_colours.h"

#include <QPainter>
#include <QPalette>

namespace fusebench {

inline QRectF toQt(const Rect& rect) {
    return {rect.x, rect.y, rect.width, rect.height};
}

/// A drawing, with what it was made from.
struct Scene {
    std::shared_ptr<const Graph> graph;
    std::shared_ptr<const Plan> plan;
    std::shared_ptr<const PlanDrawing> drawing;
};

struct Highlight {
    std::set<int> calls;
    std::set<NodeId> nodes;

    bool empty() const { return calls.empty() && nodes.empty(); }
    bool has(const PlanDrawing::Fold& fold) const;
};

struct GraphPainter {
    Scene scene;
    CallColours colours;
    Highlight highlight;
    QPalette palette;

    /// `painter` has the drawing's coordinates, and `visible` is the part to paint.
    void paint(QPainter& painter, const QRectF& visible) const;
    /// Only blocks of colour, for any scale in either direction.
    void paintOverview(QPainter& painter, const QRectF& visible) const;
    /// In the widget's coordinates.
    void paintLegend(QPainter& painter, const QRect& strip) const;
};

} // namespace fusebench
