// What lies at a point of a drawing.
#pragma once

#include "ui/state/selection.h"
#include "ui/widgets/graph_painter.h"

namespace fusebench {

struct Hit {
    Focus focus;
    std::optional<int> layer;
    bool isFold = false;
    QString tip;
};

/// A wire counts within `slack` of the point.
Hit hitAt(const Scene& scene, const QPointF& point, double slack);

} // namespace fusebench
