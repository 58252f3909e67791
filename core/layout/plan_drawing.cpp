#include "core/layout/plan_drawing.h"

#include "core/graph/bind.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <cmath>
#include <unordered_map>
#include <utility>

namespace fusebench {
namespace {

using Kind = Cluster::Kind;

constexpr double padding = 10;
constexpr double foldWidth = 340;
constexpr double labelHeight = 13;

double textWidth(const std::string& text) {
    return characterWidth * static_cast<double>(text.size());
}

/// A cluster as a vertex of the outer drawing.
struct Shape {
    std::vector<NodeId> given;
    LayeredDrawing inner; ///< Its vertices are the nodes, the taken ones' ports, then the given ones'.
    std::vector<std::pair<NodeId, bool>> innerWires;
    std::unordered_map<NodeId, double> ports; ///< From the centre.
    Point inset;
    double width = 0;
    double height = 0;
};

class Drawer {
public:
    Drawer(const Graph& graph, const Plan& plan, const DrawingOptions& options)
        : graph_(graph), plan_(plan), options_(options), sizes_(plan.inputs.bindings),
          isOutput_(graph.nodes.size()),
          clusters_(options.groupsKernels ? clusterByCalls(graph, plan) : clusterByNodes(graph, plan)) {
        sizes_.insert(graph.hints.begin(), graph.hints.end());
        for (const Term& output : graph.outputs) {
            if (output.is(Term::Kind::Node)) {
                isOutput_[output.integer] = true;
            }
        }
        if (!options.aroundCalls.empty() || !options.aroundNodes.empty()) {
            clusters_ = keepNeighbourhood(clusters_, options.aroundCalls, options.aroundNodes, options.reach);
        } else if (!options.layers.empty()) {
            clusters_ = foldLayers(std::move(clusters_), graph, options.layers, options.open);
        }
    }

    PlanDrawing run() {
        const auto& list = clusters_.list;
        shapes_.resize(list.size());
        for (const Cluster& cluster : list) {
            std::ranges::for_each(
                cluster.taken, [&](NodeId node) { shapes_[clusters_.makers[node]].given.push_back(node); });
        }
        LayeredGraph outer{.gapAcross = 22, .gapDown = options_.groupsKernels ? 40.0 : 26.0};
        for (int id = 0; id < count(list); ++id) {
            sortUnique(shapes_[id].given);
            measure(id);
            outer.vertices.push_back({.width = shapes_[id].width,
                                      .height = shapes_[id].height,
                                      .isStacked = list[id].kind == Kind::Fold &&
                                                   options_.layers.at(list[id].layer.value()).isMain});
        }
        for (int id = 0; id < count(list); ++id) {
            for (const NodeId node : list[id].taken) {
                const int maker = clusters_.makers[node];
                outer.edges.push_back({maker, id, shapes_[maker].ports[node], shapes_[id].ports[node]});
                drawing_.wires.push_back(
                    {node, true, {}, widthOf(node), refusalOn(node, list[id]), {maker, id}});
            }
        }
        LayeredDrawing placed = drawInLayers(outer);
        drawing_.width = placed.width;
        drawing_.height = placed.height;
        for (size_t i = 0; i < outer.edges.size(); ++i) {
            drawing_.wires[i].points = std::move(placed.routes[i]);
        }
        addLabels();
        for (int id = 0; id < count(list); ++id) {
            place(id, placed.vertices[id]);
        }
        return std::move(drawing_);
    }

private:
    double widthOf(NodeId node) const {
        const auto bytes = bytesOf(graph_.nodes[node], sizes_);
        return std::clamp((std::log2(static_cast<double>(bytes.value_or(0)) + 1) - 14) / 3, 1.0, 5.5);
    }

    /// A tensor may pass through views on its way from the call that made it.
    std::optional<CallPair> refusalOn(NodeId node, const Cluster& user) const {
        const Cluster* source = &clusters_.list[clusters_.makers[node]];
        while (source->kind == Kind::Node && source->calls.empty() && !source->taken.empty()) {
            source = &clusters_.list[clusters_.makers[source->taken[0]]];
        }
        const CallPair pair{source->call().value_or(-1), user.call().value_or(-1)};
        return options_.refused.contains(pair) ? std::optional(pair) : std::nullopt;
    }

    PlanDrawing::Vertex vertexFor(NodeId id, int cluster) const {
        const Node& node = graph_.nodes[id];
        const bool namesItsOp = node.kind != NodeKind::Call || node.name.starts_with(node.opName());
        PlanDrawing::Vertex vertex{id,
                                   clusters_.list[cluster].call(),
                                   {},
                                   shortened(namesItsOp ? node.name : node.name + " " + node.opName(), 40),
                                   shortened(node.describeType(), 40),
                                   isOutput_[id] && clusters_.makers[id] == cluster,
                                   clusters_.list[cluster].layer};
        vertex.rect.width = std::max(textWidth(vertex.title), textWidth(vertex.detail)) + 2 * padding;
        vertex.rect.height = (vertex.detail.empty() ? 1 : 2) * lineHeight + 6;
        return vertex;
    }

    std::string titleOf(const Cluster& kernel) const {
        return shortened(plan_.calls[kernel.calls[0]].name, 47);
    }

    void measure(int id) {
        const Cluster& cluster = clusters_.list[id];
        Shape& shape = shapes_[id];
        if (cluster.kind == Kind::Kernel) {
            layOutInside(id);
        } else if (cluster.kind == Kind::Node) {
            const Rect rect = vertexFor(cluster.nodes[0], id).rect;
            shape.width = rect.width;
            shape.height = rect.height;
            shape.inner.vertices = {rect};
        } else {
            shape.width = foldWidth;
            shape.height = headerHeight + lineHeight + 8;
            for (const auto* nodes : {&cluster.taken, &std::as_const(shape.given)}) {
                for (double i = 1; const NodeId node : *nodes) {
                    shape.ports[node] = foldWidth * (i++ / (count(*nodes) + 1) - 0.5);
                }
            }
        }
    }

    void layOutInside(int id) {
        const Cluster& cluster = clusters_.list[id];
        Shape& shape = shapes_[id];
        LayeredGraph inner{.gapAcross = 14, .gapDown = 16};
        std::unordered_map<NodeId, int> positions;
        for (const NodeId node : cluster.nodes) {
            const Rect rect = vertexFor(node, id).rect;
            positions[node] = count(inner.vertices);
            inner.vertices.push_back({rect.width, rect.height});
        }
        for (const NodeId node : cluster.taken) {
            positions[node] = count(inner.vertices);
            inner.vertices.push_back({0, 0, LayeredGraph::Pin::Top});
        }
        for (const NodeId node : shape.given) {
            inner.edges.push_back({positions[node], count(inner.vertices)});
            inner.vertices.push_back({0, 0, LayeredGraph::Pin::Bottom});
            shape.innerWires.emplace_back(node, true);
        }
        for (const NodeId node : cluster.nodes) {
            for (const NodeId input : drawnInputs(graph_, node)) {
                if (positions.contains(input)) {
                    inner.edges.push_back({positions[input], positions[node]});
                    shape.innerWires.emplace_back(input, positions[input] >= count(cluster.nodes));
                }
            }
        }
        shape.inner = drawInLayers(inner);
        // The header also has room for a figure, such as the call's time.
        shape.width =
            std::max(shape.inner.width, textWidth(titleOf(cluster)) + 10 * characterWidth) + 2 * padding;
        shape.height = shape.inner.height + headerHeight + (shape.given.empty() ? padding : 0);
        shape.inset = {(shape.width - shape.inner.width) / 2, headerHeight};
        for (size_t port = cluster.nodes.size();
             const auto* nodes : {&cluster.taken, &std::as_const(shape.given)}) {
            for (const NodeId node : *nodes) {
                shape.ports[node] = shape.inset.x + shape.inner.vertices[port++].x - shape.width / 2;
            }
        }
    }

    /// In the gap above the wire's end, where no vertex is. Refusals come first. A node that stands alone
    /// shows its type itself.
    void addLabels() {
        std::map<double, std::map<double, double>> rows; // By y, the spans that are taken.
        const auto tryAt = [&](int wire, double share, const std::string& text) {
            const auto& points = drawing_.wires[wire].points;
            const Point from = points[points.size() - 2];
            const Point to = points.back();
            const double width =
                0.9 * textWidth(text) + (drawing_.wires[wire].refused ? labelHeight + 3 : 0) + 4;
            const double x = std::lerp(to.x, from.x, share < 0.5 ? 0.1 : 0.9);
            const Rect rect{std::clamp(x - width / 2, 0.0, std::max(drawing_.width - width, 0.0)),
                            to.y - (share < 0.5 ? 18 : 35), width, labelHeight};
            auto& spans = rows[std::round(rect.y)];
            const auto next = spans.lower_bound(rect.x + width + 2);
            const bool fits =
                (next == spans.begin() || std::prev(next)->second + 2 < rect.x) && rect.y >= from.y;
            if (fits) {
                spans[rect.x] = rect.x + width;
                drawing_.labels.push_back({wire, rect, text});
            }
            return fits;
        };
        for (const bool refusals : {true, false}) {
            for (int i = 0; i < count(drawing_.wires); ++i) {
                const auto& wire = drawing_.wires[i];
                const bool isShown = clusters_.list[wire.ends[0]].kind == Kind::Node;
                const std::string text = isShown ? "" : shortened(graph_.nodes[wire.from].describeType(), 32);
                if (wire.refused.has_value() == refusals && (refusals || !text.empty()) &&
                    !tryAt(i, 0, text) && !tryAt(i, 1, text) && refusals && !tryAt(i, 0, "")) {
                    tryAt(i, 1, "");
                }
            }
        }
    }

    void placeFold(const Cluster& cluster, const Rect& rect) {
        const auto kernels = std::ranges::count_if(
            cluster.calls, [&](int call) { return plan_.calls[call].kernel.has_value(); });
        const auto ops = std::ranges::count(cluster.nodes, NodeKind::Call,
                                            [&](NodeId node) { return graph_.nodes[node].kind; });
        const std::string detail =
            counted(ops, "op") + (cluster.calls.empty()
                                      ? ""
                                      : ", " + counted(kernels, "kernel") + ", " +
                                            counted(count(cluster.calls) - kernels, "library call"));
        drawing_.folds.push_back({cluster.layer.value(), rect, options_.layers[cluster.layer.value()].title(),
                                  detail, cluster.calls, cluster.nodes});
        drawing_.ends.push_back({drawing_.folds.back().title, detail, Kind::Fold});
    }

    void place(int id, const Rect& rect) {
        const Cluster& cluster = clusters_.list[id];
        const Shape& shape = shapes_[id];
        if (cluster.kind == Kind::Fold) {
            placeFold(cluster, rect);
            return;
        }
        const Point origin{rect.x + shape.inset.x, rect.y + shape.inset.y};
        std::vector<std::string> names;
        for (size_t i = 0; i < cluster.nodes.size(); ++i) {
            auto& vertex = drawing_.vertices.emplace_back(vertexFor(cluster.nodes[i], id));
            vertex.rect.x = origin.x + shape.inner.vertices[i].x;
            vertex.rect.y = origin.y + shape.inner.vertices[i].y;
            names.push_back(vertex.title);
        }
        if (cluster.kind == Kind::Kernel) {
            drawing_.boxes.push_back({cluster.calls[0], rect, titleOf(cluster), cluster.layer});
            drawing_.ends.push_back({plan_.calls[cluster.calls[0]].name, join(names, "\n"), Kind::Kernel});
        } else {
            drawing_.ends.push_back({names[0], drawing_.vertices.back().detail});
        }
        for (size_t i = 0; i < shape.innerWires.size(); ++i) {
            const auto [node, throughMemory] = shape.innerWires[i];
            auto& wire = drawing_.wires.emplace_back(PlanDrawing::Wire{
                node, throughMemory, shape.inner.routes[i], throughMemory ? widthOf(node) : 0.9});
            for (Point& point : wire.points) {
                point = {point.x + origin.x, point.y + origin.y};
            }
        }
    }

    const Graph& graph_;
    const Plan& plan_;
    const DrawingOptions& options_;
    Bindings sizes_;
    std::vector<bool> isOutput_;
    Clusters clusters_;
    std::vector<Shape> shapes_;
    PlanDrawing drawing_;
};

} // namespace

PlanDrawing drawPlan(const Graph& graph, const Plan& plan, const DrawingOptions& options) {
    return Drawer(graph, plan, options).run();
}

} // namespace fusebench
