#include "core/layout/plan_drawing.h"

#include "core/support/containers.h"

#include <unordered_map>

namespace fusebench {
namespace {

constexpr double padding = 10;
constexpr double headerHeight = lineHeight + 8;

double textWidth(const std::string& text) {
    return characterWidth * static_cast<double>(text.size());
}

std::string shortened(std::string text) {
    constexpr size_t longest = 40;
    return text.size() <= longest ? text : text.substr(0, longest - 3) + "...";
}

/// A vertex of the outer drawing: a kernel's box, or one node.
struct Cluster {
    std::optional<int> step;
    bool isBox = false;
    std::vector<NodeId> nodes;
    std::vector<NodeId> taken; ///< From other clusters.
    std::vector<NodeId> given;

    LayeredDrawing inner; ///< Its vertices are the nodes, the taken ones' ports, then the given ones'.
    std::vector<std::pair<NodeId, bool>> innerWires;
    Point inset;
    double width = 0;
    double height = 0;

    double portOffset(NodeId node, bool isTaken) const {
        const auto& ports = isTaken ? taken : given;
        const size_t port = nodes.size() + (isTaken ? 0 : taken.size()) +
                            (std::find(ports.begin(), ports.end(), node) - ports.begin());
        return isBox ? inset.x + inner.vertices[port].x - width / 2 : 0;
    }
};

class Drawer {
public:
    Drawer(const Graph& graph, const Plan& plan)
        : graph_(graph), plan_(plan), maker_(graph.nodes.size(), -1), isOutput_(graph.nodes.size()) {
        for (const Term& output : graph.outputs) {
            if (output.is(Term::Kind::Node)) {
                isOutput_[output.integer] = true;
            }
        }
    }

    PlanDrawing run() {
        formClusters();
        dropBackwardEdges();
        LayeredGraph outer{.gapAcross = 22, .gapDown = 30};
        for (Cluster& cluster : clusters_) {
            layOutInside(cluster);
            outer.vertices.push_back({cluster.width, cluster.height});
        }
        std::vector<NodeId> carried;
        for (int id = 0; id < count(clusters_); ++id) {
            for (const NodeId node : clusters_[id].taken) {
                outer.edges.push_back({maker_[node], id, clusters_[maker_[node]].portOffset(node, false),
                                       clusters_[id].portOffset(node, true)});
                carried.push_back(node);
            }
        }
        LayeredDrawing placed = drawInLayers(outer);
        drawing_.width = placed.width;
        drawing_.height = placed.height;
        for (size_t i = 0; i < carried.size(); ++i) {
            drawing_.wires.push_back({carried[i], true, std::move(placed.routes[i])});
        }
        for (size_t i = 0; i < clusters_.size(); ++i) {
            place(clusters_[i], placed.vertices[i]);
        }
        return std::move(drawing_);
    }

private:
    /// The tensors that a node takes. Symbolic sizes feed nearly everything, and are left out.
    std::vector<NodeId> inputsOf(NodeId node) const {
        auto inputs = graph_.nodes[node].inputs();
        std::erase_if(inputs,
                      [&](NodeId input) { return graph_.nodes[input].symbol && !graph_.nodes[node].symbol; });
        return inputs;
    }

    void formClusters() {
        std::unordered_map<std::string, NodeId> ids;
        for (NodeId id = 0; id < count(graph_.nodes); ++id) {
            ids.emplace(graph_.nodes[id].name, id);
        }
        std::vector<bool> drawn(graph_.nodes.size());
        for (int step = 0; step < count(plan_.steps); ++step) {
            const Step& about = plan_.steps[step];
            Cluster box{step, true};
            for (const std::string& name : about.nodes) {
                const auto found = ids.find(name);
                if (found == ids.end()) {
                    continue;
                }
                drawn[found->second] = true;
                const bool stores = std::any_of(about.writes.begin(), about.writes.end(),
                                                [&](BufferId id) { return plan_.buffers[id].name == name; });
                // Inductor's buffers are not named after nodes, so there the first to compute a node is taken
                // to store it.
                const Node& node = graph_.nodes[found->second];
                const bool computes =
                    plan_.origin == Origin::Inductor && (!node.isView() || node.target == "getitem");
                if (maker_[found->second] < 0 && (stores || computes || !about.kernel)) {
                    maker_[found->second] = count(clusters_);
                    if (!about.kernel) {
                        clusters_.push_back({step, false, {found->second}});
                    }
                }
                box.nodes.push_back(found->second);
            }
            if (about.kernel && !box.nodes.empty()) {
                clusters_.push_back(std::move(box));
            }
        }
        for (NodeId node = 0; node < count(graph_.nodes); ++node) {
            if (!drawn[node] || isOutput_[node]) {
                makerOf(node);
            }
        }
        // The list grows on the way: a view that a kernel runs may also stand alone before a library call.
        for (size_t id = 0; id < clusters_.size(); ++id) {
            for (const NodeId node : std::vector(clusters_[id].nodes)) {
                for (const NodeId input : inputsOf(node)) {
                    if (!contains(clusters_[id].nodes, input)) {
                        const int maker = makerOf(input);
                        addOnce(clusters_[id].taken, input);
                        addOnce(clusters_[maker].given, input);
                    }
                }
            }
        }
    }

    /// An imported plan's nodes are known only roughly, and may seem to feed an earlier step.
    void dropBackwardEdges() {
        std::vector<int> after(clusters_.size(), -1); // The last step that each cluster has to follow.
        for (NodeId node = 0; node < count(graph_.nodes); ++node) {
            if (const int id = maker_[node]; id >= 0) {
                after[id] = clusters_[id].step.value_or(-1);
                for (const NodeId input : clusters_[id].step ? std::vector<NodeId>() : clusters_[id].taken) {
                    after[id] = std::max(after[id], after[maker_[input]]);
                }
            }
        }
        for (Cluster& cluster : clusters_) {
            std::erase_if(cluster.taken, [&](NodeId input) {
                const int source = after[maker_[input]];
                return cluster.step &&
                       (source > cluster.step ||
                        (source == cluster.step && (cluster.isBox || input > cluster.nodes[0])));
            });
        }
    }

    int makerOf(NodeId node) {
        if (maker_[node] < 0) {
            maker_[node] = count(clusters_);
            clusters_.push_back({std::nullopt, false, {node}});
        }
        return maker_[node];
    }

    PlanDrawing::Vertex vertexFor(NodeId id, const Cluster& cluster) const {
        const Node& node = graph_.nodes[id];
        const bool namesItsOp = node.kind != NodeKind::Call || node.name.starts_with(node.opName());
        PlanDrawing::Vertex vertex{id,
                                   cluster.step,
                                   {},
                                   shortened(namesItsOp ? node.name : node.name + " " + node.opName()),
                                   shortened(node.describeType()),
                                   isOutput_[id] && &clusters_[maker_[id]] == &cluster};
        vertex.rect.width = std::max(textWidth(vertex.title), textWidth(vertex.detail)) + 2 * padding;
        vertex.rect.height = (vertex.detail.empty() ? 1 : 2) * lineHeight + 6;
        return vertex;
    }

    void layOutInside(Cluster& cluster) const {
        LayeredGraph inner{.gapAcross = 14, .gapDown = 16};
        std::unordered_map<NodeId, int> positions;
        for (const NodeId node : cluster.nodes) {
            const Rect rect = vertexFor(node, cluster).rect;
            positions[node] = count(inner.vertices);
            inner.vertices.push_back({rect.width, rect.height});
        }
        if (!cluster.isBox) {
            cluster.width = inner.vertices[0].width;
            cluster.height = inner.vertices[0].height;
            cluster.inner.vertices = {{0, 0, cluster.width, cluster.height}};
            return;
        }
        for (const NodeId node : cluster.taken) {
            positions[node] = count(inner.vertices);
            inner.vertices.push_back({0, 0, LayeredGraph::Pin::Top});
        }
        for (const NodeId node : cluster.given) {
            inner.edges.push_back({positions[node], count(inner.vertices)});
            inner.vertices.push_back({0, 0, LayeredGraph::Pin::Bottom});
            cluster.innerWires.emplace_back(node, true);
        }
        for (const NodeId node : cluster.nodes) {
            for (const NodeId input : inputsOf(node)) {
                if (!positions.contains(input)) {
                    continue;
                }
                inner.edges.push_back({positions[input], positions[node]});
                cluster.innerWires.emplace_back(input, positions[input] >= count(cluster.nodes));
            }
        }
        cluster.inner = drawInLayers(inner);
        cluster.width =
            std::max(cluster.inner.width, textWidth(boxTitle(plan_.steps[cluster.step.value()]))) +
            2 * padding;
        cluster.height = cluster.inner.height + headerHeight + (cluster.given.empty() ? padding : 0);
        cluster.inset = {(cluster.width - cluster.inner.width) / 2, headerHeight};
    }

    void place(const Cluster& cluster, const Rect& rect) {
        const Point origin{rect.x + cluster.inset.x, rect.y + cluster.inset.y};
        if (cluster.isBox) {
            drawing_.boxes.push_back({cluster.step.value(), rect});
        }
        for (size_t i = 0; i < cluster.nodes.size(); ++i) {
            auto& vertex = drawing_.vertices.emplace_back(vertexFor(cluster.nodes[i], cluster));
            vertex.rect.x = origin.x + cluster.inner.vertices[i].x;
            vertex.rect.y = origin.y + cluster.inner.vertices[i].y;
        }
        for (size_t i = 0; i < cluster.innerWires.size(); ++i) {
            auto& wire = drawing_.wires.emplace_back(PlanDrawing::Wire{
                cluster.innerWires[i].first, cluster.innerWires[i].second, cluster.inner.routes[i]});
            for (Point& point : wire.points) {
                point = {point.x + origin.x, point.y + origin.y};
            }
        }
    }

    const Graph& graph_;
    const Plan& plan_;
    std::vector<int> maker_; ///< For each node, the cluster that others take it from.
    std::vector<bool> isOutput_;
    std::vector<Cluster> clusters_;
    PlanDrawing drawing_;
};

} // namespace

std::string boxTitle(const Step& step) {
    constexpr size_t half = 22;
    const std::string& name = step.name;
    return name.size() <= 2 * half + 3 ? name
                                       : name.substr(0, half) + "..." + name.substr(name.size() - half);
}

PlanDrawing drawPlan(const Graph& graph, const Plan& plan) {
    return Drawer(graph, plan).run();
}

} // namespace fusebench
