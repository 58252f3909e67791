#include "core/layout/layered.h"

#include "core/support/numbers.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

namespace fusebench {
namespace {

using Pin = LayeredGraph::Pin;

/// As early as its inputs allow; then as late as its users allow, if that shortens the edges.
std::vector<int> assignRanks(const LayeredGraph& graph) {
    const int total = count(graph.vertices);
    std::vector<std::vector<int>> users(total);
    std::vector<int> inputs(total);
    for (const auto& edge : graph.edges) {
        users[edge.from].push_back(edge.to);
        ++inputs[edge.to];
    }
    std::vector<int> waiting = inputs;
    std::vector<int> order;
    std::vector<int> ranks(total);
    for (int vertex = 0; vertex < total; ++vertex) {
        ranks[vertex] = graph.vertices[vertex].pin == Pin::Top ? 0 : 1;
        if (waiting[vertex] == 0) {
            order.push_back(vertex);
        }
    }
    int last = 1;
    for (size_t next = 0; next < order.size(); ++next) {
        const int vertex = order[next];
        last = std::max(last, ranks[vertex] + (graph.vertices[vertex].pin == Pin::Free ? 1 : 0));
        for (const int user : users[vertex]) {
            ranks[user] = std::max(ranks[user], ranks[vertex] + 1);
            if (--waiting[user] == 0) {
                order.push_back(user);
            }
        }
    }
    require(count(order) == total, "a graph to be drawn has a cycle");
    // A vertex is loose if it hangs on nothing but sources, as a weight's transpose does.
    std::vector<bool> anchored(total);
    for (const int vertex : order) {
        anchored[vertex] =
            anchored[vertex] || graph.vertices[vertex].pin != Pin::Free || users[vertex].size() > 1;
        for (const int user : users[vertex]) {
            anchored[user] = anchored[user] || anchored[vertex];
        }
    }
    for (auto vertex = order.rbegin(); vertex != order.rend(); ++vertex) {
        const Pin pin = graph.vertices[*vertex].pin;
        if (pin == Pin::Bottom) {
            ranks[*vertex] = last;
        } else if (pin == Pin::Free && !users[*vertex].empty() &&
                   (!anchored[*vertex] || inputs[*vertex] == 0)) {
            ranks[*vertex] = ranks[*std::min_element(users[*vertex].begin(), users[*vertex].end(),
                                                     [&](int a, int b) { return ranks[a] < ranks[b]; })] -
                             1;
        }
    }
    return ranks;
}

/// A neighbour in the next layer up or down. The line is straight when our x is its x plus `shift`.
struct Link {
    int slot = 0;
    double shift = 0;
    bool isBranch =
        false; ///< It leaves a trunk that goes on. It cannot be straight, and must not drag the trunk along.
};

/// A vertex, or a trunk's passage through one layer.
struct Slot {
    int rank = 0;
    double width = 0;
    bool isTrunk = false;
    std::vector<Link> above;
    std::vector<Link> below;
    double x = 0;
    bool isHeld = false; ///< The others give way to it.
};

class Layering {
public:
    explicit Layering(const LayeredGraph& graph) : graph_(graph), trunkOf_(graph.edges.size()) {
        const auto ranks = assignRanks(graph);
        for (size_t vertex = 0; vertex < ranks.size(); ++vertex) {
            slots_.push_back({ranks[vertex], graph.vertices[vertex].width});
        }
        addTrunks();
        for (int slot = 0; slot < count(slots_); ++slot) {
            markBranches(slot);
            layers_.resize(std::max<size_t>(layers_.size(), slots_[slot].rank + 1));
            layers_[slots_[slot].rank].push_back(slot);
        }
    }

    LayeredDrawing run() {
        constexpr int orderingSweeps = 5;
        constexpr int placingSweeps = 8;
        std::for_each(layers_.begin(), layers_.end(), [&](const auto& layer) { place(layer, true, false); });
        for (int sweep = 0; sweep < orderingSweeps + placingSweeps; ++sweep) {
            const bool downwards = sweep % 2 == 0;
            if (sweep == orderingSweeps + 2) {
                holdStack();
            }
            for (size_t i = 0; i < layers_.size(); ++i) {
                auto& layer = layers_[downwards ? i : layers_.size() - 1 - i];
                if (sweep < orderingSweeps) {
                    reorder(layer, downwards);
                }
                const bool settling = sweep >= orderingSweeps + placingSweeps / 2;
                place(layer, downwards || settling, !downwards || settling);
            }
        }
        return finish();
    }

private:
    void link(int upper, double upperOffset, int lower, double lowerOffset) {
        slots_[upper].below.push_back({lower, lowerOffset - upperOffset});
        slots_[lower].above.push_back({upper, upperOffset - lowerOffset});
    }

    void holdStack() {
        std::map<int, int> byRank;
        std::vector<double> xs;
        for (int id = 0; id < count(graph_.vertices); ++id) {
            if (graph_.vertices[id].isStacked) {
                if (!byRank.emplace(slots_[id].rank, id).second) {
                    return;
                }
                xs.push_back(slots_[id].x);
            }
        }
        std::ranges::sort(xs);
        for (const auto& [rank, id] : byRank) {
            slots_[id].x = xs[xs.size() / 2];
            slots_[id].isHeld = true;
        }
    }

    void markBranches(int id) {
        auto& links = slots_[id].below;
        if (!slots_[id].isTrunk || std::none_of(links.begin(), links.end(), [&](const Link& each) {
                return slots_[each.slot].isTrunk;
            })) {
            return;
        }
        for (Link& down : links) {
            down.isBranch = !slots_[down.slot].isTrunk;
            for (Link& up : slots_[down.slot].above) {
                up.isBranch = up.isBranch || (up.slot == id && down.isBranch);
            }
        }
    }

    void addTrunks() {
        std::map<std::pair<int, double>, int> byPort;
        for (size_t i = 0; i < graph_.edges.size(); ++i) {
            const auto& edge = graph_.edges[i];
            trunkOf_[i] = byPort.emplace(std::pair(edge.from, edge.fromOffset), count(byPort)).first->second;
            trunks_.resize(byPort.size());
            auto& trunk = trunks_[trunkOf_[i]];
            const int passages = slots_[edge.to].rank - slots_[edge.from].rank - 1;
            while (count(trunk) < passages) {
                slots_.push_back({slots_[edge.from].rank + count(trunk) + 1, 0, true});
                link(trunk.empty() ? edge.from : trunk.back(), trunk.empty() ? edge.fromOffset : 0,
                     count(slots_) - 1, 0);
                trunk.push_back(count(slots_) - 1);
            }
            link(passages == 0 ? edge.from : trunk[passages - 1], passages == 0 ? edge.fromOffset : 0,
                 edge.to, edge.toOffset);
        }
    }

    /// Where the slot's neighbours pull it, and how hard. Trunks pull hardest, which keeps them straight.
    std::pair<double, double> pull(const Slot& slot, bool fromAbove, bool fromBelow) const {
        constexpr double inertia = 0.001;
        if (slot.isHeld) {
            return {slot.x, 1e6};
        }
        double weight = inertia;
        double sum = inertia * slot.x;
        for (const auto* links : {fromAbove ? &slot.above : nullptr, fromBelow ? &slot.below : nullptr}) {
            for (size_t i = 0; links != nullptr && i < links->size(); ++i) {
                const Slot& other = slots_[(*links)[i].slot];
                const bool isLeaf = other.above.size() + other.below.size() == 1;
                const double strength = slot.isTrunk && other.isTrunk
                                            ? 8
                                            : ((*links)[i].isBranch ? 2 * inertia : (isLeaf ? 0.1 : 1));
                weight += strength;
                sum += strength * (other.x + (*links)[i].shift);
            }
        }
        return {sum / weight, weight};
    }

    void reorder(std::vector<int>& layer, bool downwards) {
        for (const int id : layer) {
            Slot& slot = slots_[id];
            slot.x = pull(slot, downwards || slot.below.empty(), !downwards || slot.above.empty()).first;
        }
        std::stable_sort(layer.begin(), layer.end(), [&](int a, int b) { return slots_[a].x < slots_[b].x; });
    }

    /// The positions nearest to the pulls that keep the order and the gaps, by pooling neighbours that
    /// collide.
    void place(const std::vector<int>& layer, bool fromAbove, bool fromBelow) {
        struct Pool {
            double start;
            double weight;
            size_t end;
        };
        std::vector<Pool> pools;
        std::vector<double> offsets(layer.size());
        // One with no edge keeps beside the others.
        const auto isLinked = [&](int id) { return !slots_[id].above.empty() || !slots_[id].below.empty(); };
        auto linked = std::ranges::find_if(layer, isLinked);
        for (auto id = layer.begin(); id != layer.end() && linked != layer.end(); ++id) {
            linked = isLinked(*id) ? id : linked;
            slots_[*id].x = slots_[*linked].x;
        }
        for (size_t i = 0; i < layer.size(); ++i) {
            const Slot& slot = slots_[layer[i]];
            if (i > 0) {
                const Slot& left = slots_[layer[i - 1]];
                offsets[i] = offsets[i - 1] + (left.width + slot.width) / 2 +
                             graph_.gapAcross / (left.isTrunk && slot.isTrunk ? 2 : 1);
            }
            const auto [wish, weight] =
                pull(slot, fromAbove || slot.below.empty(), fromBelow || slot.above.empty());
            Pool pool{wish - offsets[i], weight, i + 1};
            for (; !pools.empty() && pools.back().start > pool.start; pools.pop_back()) {
                const Pool& other = pools.back();
                pool.start =
                    (pool.start * pool.weight + other.start * other.weight) / (pool.weight + other.weight);
                pool.weight += other.weight;
            }
            pools.push_back(pool);
        }
        for (size_t i = 0; const Pool& pool : pools) {
            for (; i < pool.end; ++i) {
                slots_[layer[i]].x = pool.start + offsets[i];
            }
        }
    }

    LayeredDrawing finish() {
        LayeredDrawing drawing;
        double left = std::numeric_limits<double>::infinity();
        for (const Slot& slot : slots_) {
            left = std::min(left, slot.x - slot.width / 2);
        }
        for (Slot& slot : slots_) {
            slot.x -= left;
            drawing.width = std::max(drawing.width, slot.x + slot.width / 2);
        }
        for (const auto& layer : layers_) {
            double height = 0;
            for (const int slot : layer) {
                height = std::max(height, slots_[slot].isTrunk ? 0 : graph_.vertices[slot].height);
            }
            const double top = drawing.height + (&layer == layers_.data() ? 0 : graph_.gapDown);
            bands_.emplace_back(top, top + height);
            drawing.height = top + height;
        }
        for (size_t i = 0; i < graph_.vertices.size(); ++i) {
            const auto& vertex = graph_.vertices[i];
            const auto [top, bottom] = bands_[slots_[i].rank];
            // A source keeps close to its users, and everything else to its inputs.
            drawing.vertices.push_back({slots_[i].x - vertex.width / 2,
                                        slots_[i].above.empty() ? bottom - vertex.height : top, vertex.width,
                                        vertex.height});
        }
        route(drawing);
        return drawing;
    }

    void route(LayeredDrawing& drawing) const {
        std::vector<int> order(graph_.edges.size());
        std::iota(order.begin(), order.end(), 0);
        std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
            return slots_[graph_.edges[a].to].rank < slots_[graph_.edges[b].to].rank;
        });
        drawing.routes.resize(order.size());
        std::vector<int> lastEdge(trunks_.size(), -1);
        for (const int id : order) {
            const auto& edge = graph_.edges[id];
            const auto& trunk = trunks_[trunkOf_[id]];
            const int first = slots_[edge.from].rank;
            const auto xAt = [&](int rank) {
                return rank == first ? slots_[edge.from].x + edge.fromOffset
                                     : slots_[trunk[rank - first - 1]].x;
            };
            const int before = std::exchange(lastEdge[trunkOf_[id]], id);
            int rank = before < 0 ? first : slots_[graph_.edges[before].to].rank - 1;
            auto& points = drawing.routes[id];
            if (before < 0) {
                points.push_back(
                    {xAt(rank), drawing.vertices[edge.from].y + drawing.vertices[edge.from].height});
            }
            points.push_back({xAt(rank), bands_[rank].second});
            for (++rank; rank < slots_[edge.to].rank; ++rank) {
                points.push_back({xAt(rank), bands_[rank].first});
                points.push_back({xAt(rank), bands_[rank].second});
            }
            points.push_back({slots_[edge.to].x + edge.toOffset, drawing.vertices[edge.to].y});
        }
    }

    const LayeredGraph& graph_;
    std::vector<Slot> slots_; ///< The vertices, then the trunks' passages.
    std::vector<std::vector<int>> layers_;
    std::vector<std::vector<int>> trunks_;
    std::vector<int> trunkOf_;
    std::vector<std::pair<double, double>> bands_; ///< Each layer's top and bottom.
};

} // namespace

LayeredDrawing drawInLayers(const LayeredGraph& graph) {
    return Layering(graph).run();
}

} // namespace fusebench
