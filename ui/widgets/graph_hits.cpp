#include "ui/widgets/graph_hits.h"

#include "core/graph/bind.h"
#include "core/support/text.h"
#include "ui/state/strings.h"

#include <QPainterPath>

namespace fusebench {
namespace {

QString describe(const Scene& scene, NodeId id) {
    const Node& node = scene.graph->nodes[id];
    const auto bytes = scene.plan->inputs.bindings.empty() ? bytesOf(node, scene.graph->hints) : std::nullopt;
    return toQt(node.name + ": " + (node.kind == NodeKind::Call ? node.target : nameOf(node.kind)) + "\n" +
                node.describeType() + (bytes ? ", " + formatBytes(*bytes) : "") +
                (node.source ? "\n" + node.source->code : ""))
        .trimmed();
}

bool touches(const PlanDrawing::Wire& wire, const QPointF& point, double slack) {
    const auto to = std::ranges::lower_bound(wire.points, point.y(), {}, &Point::y);
    if (to == wire.points.begin() || to == wire.points.end()) {
        return false;
    }
    const Point from = to[-1];
    QPainterPath path({from.x, from.y});
    path.cubicTo(from.x, (from.y + to->y) / 2, to->x, (from.y + to->y) / 2, to->x, to->y);
    return QPainterPathStroker(QPen(Qt::black, wire.width + 2 * slack)).createStroke(path).contains(point);
}

Hit hitOn(const Scene& scene, const PlanDrawing::Wire& wire) {
    const std::string& node = scene.graph->nodes[wire.from].name;
    return {wire.refused ? Focus{.call = wire.refused->second, .otherCall = wire.refused->first}
                         : Focus{scene.plan->callOfNode(node), node},
            std::nullopt, false,
            describe(scene, wire.from) +
                (wire.refused ? QObject::tr("\nNot fused. Click for the reason.") : QString())};
}

} // namespace

Hit hitAt(const Scene& scene, const QPointF& point, double slack) {
    const PlanDrawing& drawing = *scene.drawing;
    for (const auto& vertex : drawing.vertices) {
        if (toQt(vertex.rect).contains(point)) {
            return {{vertex.call, scene.graph->nodes[vertex.node].name},
                    vertex.layer,
                    false,
                    describe(scene, vertex.node)};
        }
    }
    for (const auto& box : drawing.boxes) {
        if (toQt(box.rect).contains(point)) {
            return {{box.call},
                    box.layer,
                    false,
                    toQt(scene.plan->calls[box.call].name) +
                        (box.layer ? QObject::tr("\nA double click folds its layer.") : QString())};
        }
    }
    for (const auto& fold : drawing.folds) {
        if (toQt(fold.rect).contains(point)) {
            return {{}, fold.layer, true, QObject::tr("A click opens it.")};
        }
    }
    for (const auto& label : drawing.labels) {
        if (toQt(label.rect).contains(point)) {
            return hitOn(scene, drawing.wires[label.wire]);
        }
    }
    const auto wire = std::ranges::find_if(
        drawing.wires, [&](const auto& each) { return each.ends[0] >= 0 && touches(each, point, slack); });
    return wire != drawing.wires.end() ? hitOn(scene, *wire) : Hit();
}

} // namespace fusebench
