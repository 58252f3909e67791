#include "core/layout/clusters.h"

#include "core/support/containers.h"
#include "core/support/numbers.h"

#include <deque>
#include <unordered_map>

namespace fusebench {
namespace {

using Kind = Cluster::Kind;
using Links = std::vector<std::vector<int>>;

std::vector<std::vector<NodeId>> nodesOfCalls(const Graph& graph, const Plan& plan) {
    std::unordered_map<std::string_view, NodeId> ids;
    for (NodeId id = 0; id < count(graph.nodes); ++id) {
        ids.emplace(graph.nodes[id].name, id);
    }
    std::vector<std::vector<NodeId>> nodes;
    for (const Call& call : plan.calls) {
        nodes.emplace_back();
        for (const std::string& name : call.nodes) {
            if (const auto found = ids.find(name); found != ids.end()) {
                nodes.back().push_back(found->second);
            }
        }
    }
    return nodes;
}

/// Inductor's buffers are not named after nodes, so there the first to compute a node is taken to store it.
bool stores(const Plan& plan, const Call& call, const Node& node) {
    return !call.kernel ||
           (plan.origin == Origin::Inductor && (!node.isView() || node.target == "getitem")) ||
           std::ranges::any_of(call.writes,
                               [&](BufferId id) { return plan.buffers[id].name == node.name; }) ||
           std::ranges::any_of(call.transfers,
                               [&](const Transfer& each) { return each.isWrite && each.name == node.name; });
}

/// An imported plan's nodes are known only roughly, and may seem to feed an earlier call.
void dropBackwardEdges(Clusters& clusters) {
    std::vector<int> after(clusters.list.size(), -1); // The last call that each cluster has to follow.
    for (const int id : clusters.makers) {
        if (id >= 0) {
            const Cluster& cluster = clusters.list[id];
            after[id] = cluster.call().value_or(-1);
            for (const NodeId input : cluster.call() ? std::vector<NodeId>() : cluster.taken) {
                after[id] = std::max(after[id], after[clusters.makers[input]]);
            }
        }
    }
    for (Cluster& cluster : clusters.list) {
        std::erase_if(cluster.taken, [&](NodeId input) {
            const int source = after[clusters.makers[input]];
            return cluster.call() &&
                   (source > cluster.call() ||
                    (source == cluster.call() && (cluster.kind == Kind::Kernel || input > cluster.nodes[0])));
        });
    }
}

/// For each cluster, its suppliers; and its users.
std::pair<Links, Links> linksOf(const Clusters& clusters) {
    Links up(clusters.list.size());
    Links down(clusters.list.size());
    for (int id = 0; id < count(clusters.list); ++id) {
        for (const NodeId node : clusters.list[id].taken) {
            up[id].push_back(clusters.makers[node]);
            down[clusters.makers[node]].push_back(id);
        }
    }
    return {up, down};
}

std::vector<int> suppliersFirst(const Links& up, const Links& down) {
    std::vector<int> order;
    std::vector<size_t> met(up.size());
    for (int id = 0; id < count(up); ++id) {
        if (up[id].empty()) {
            order.push_back(id);
        }
    }
    for (size_t next = 0; next < order.size(); ++next) {
        for (const int user : down[order[next]]) {
            if (++met[user] == up[user].size()) {
                order.push_back(user);
            }
        }
    }
    return order;
}

/// Layer i is stretch 2i + 1, and the even ones lie between layers.
int stretchOf(const std::vector<Layer>& layers, NodeId node) {
    const auto layer = std::ranges::lower_bound(layers, node, {}, &Layer::last);
    return 2 * static_cast<int>(layer - layers.begin()) +
           (layer != layers.end() && layer->first <= node ? 1 : 0);
}

/// No edge leads to an earlier stretch, so folding one makes no cycle. Inputs and views go with the work
/// that they serve, and stay outside if that is in several stretches.
std::vector<int> stretchesOf(const Clusters& clusters, const Graph& graph, const std::vector<Layer>& layers) {
    constexpr int unknown = -2;
    constexpr int outside = -1;
    const auto [up, down] = linksOf(clusters);
    const auto order = suppliersFirst(up, down);
    std::vector<int> stretches(order.size(), unknown);
    const auto follow = [&, &suppliers = up](int id) {
        for (const int supplier : suppliers[id]) {
            stretches[id] = std::max(stretches[id], stretches[supplier]);
        }
    };
    for (const int id : order) {
        auto work = filtered(clusters.list[id].nodes, [&](NodeId node) {
            return graph.nodes[node].kind == NodeKind::Call && !graph.nodes[node].isView();
        });
        std::ranges::sort(work);
        stretches[id] = work.empty() ? unknown : stretchOf(layers, work[(work.size() - 1) / 2]);
        follow(id);
    }
    for (auto id = order.rbegin(); id != order.rend(); ++id) {
        int& own = stretches[*id];
        for (const int user : own == unknown ? down[*id] : std::vector<int>()) {
            own = stretches[user] == unknown
                      ? own
                      : (own == unknown || own == stretches[user] ? stretches[user] : outside);
        }
    }
    std::ranges::for_each(order, follow);
    return stretches;
}

/// `targets` has each cluster's new position, or -1 to drop it. Those with one target become a fold.
Clusters regroup(const Clusters& clusters, const std::vector<int>& targets) {
    Clusters result{.makers = clusters.makers};
    for (int& maker : result.makers) {
        maker = maker < 0 ? maker : targets[maker];
    }
    for (size_t id = 0; id < targets.size(); ++id) {
        const Cluster& old = clusters.list[id];
        if (targets[id] == count(result.list)) {
            result.list.push_back(old);
        } else if (targets[id] >= 0) {
            Cluster& fold = result.list[targets[id]];
            fold.kind = Kind::Fold;
            append(fold.calls, old.calls);
            append(fold.nodes, old.nodes);
            append(fold.taken, old.taken);
        }
    }
    for (int id = 0; Cluster & cluster : result.list) {
        std::erase_if(cluster.taken,
                      [&](NodeId node) { return result.makers[node] < 0 || result.makers[node] == id; });
        if (cluster.kind == Kind::Fold) {
            sortUnique(cluster.calls);
            sortUnique(cluster.nodes);
            sortUnique(cluster.taken);
        }
        ++id;
    }
    return result;
}

} // namespace

std::vector<NodeId> drawnInputs(const Graph& graph, NodeId node) {
    return filtered(graph.nodes[node].inputs(),
                    [&](NodeId input) { return !graph.nodes[input].symbol || graph.nodes[node].symbol; });
}

Clusters clusterByCalls(const Graph& graph, const Plan& plan) {
    Clusters clusters{.makers = std::vector<int>(graph.nodes.size(), -1)};
    const auto makerOf = [&](NodeId node) {
        if (clusters.makers[node] < 0) {
            clusters.makers[node] = count(clusters.list);
            clusters.list.push_back({.nodes = {node}});
        }
    };
    std::vector<bool> isDrawn(graph.nodes.size());
    for (int position = 0; const auto& nodes : nodesOfCalls(graph, plan)) {
        const Call& call = plan.calls[position];
        for (const NodeId node : nodes) {
            isDrawn[node] = true;
            if (clusters.makers[node] < 0 && stores(plan, call, graph.nodes[node])) {
                clusters.makers[node] = count(clusters.list);
                if (!call.kernel) {
                    clusters.list.push_back({Kind::Node, {position}, {node}});
                }
            }
        }
        if (call.kernel && !nodes.empty()) {
            clusters.list.push_back({Kind::Kernel, {position}, nodes});
        }
        ++position;
    }
    for (const Term& output : graph.outputs) {
        if (output.is(Term::Kind::Node)) {
            isDrawn[output.integer] = false;
        }
    }
    for (NodeId node = 0; node < count(graph.nodes); ++node) {
        if (!isDrawn[node]) {
            makerOf(node);
        }
    }
    // The list grows on the way: a view that a kernel runs may also stand alone before a library call.
    for (size_t id = 0; id < clusters.list.size(); ++id) {
        const std::set<NodeId> own(clusters.list[id].nodes.begin(), clusters.list[id].nodes.end());
        for (const NodeId node : own) {
            for (const NodeId input : drawnInputs(graph, node)) {
                if (!own.contains(input)) {
                    makerOf(input);
                    addOnce(clusters.list[id].taken, input);
                }
            }
        }
    }
    dropBackwardEdges(clusters);
    return clusters;
}

Clusters clusterByNodes(const Graph& graph, const Plan& plan) {
    Clusters clusters;
    for (NodeId node = 0; node < count(graph.nodes); ++node) {
        clusters.makers.push_back(node);
        clusters.list.push_back({.nodes = {node}, .taken = drawnInputs(graph, node)});
    }
    for (int position = 0; const auto& nodes : nodesOfCalls(graph, plan)) {
        for (const NodeId node : nodes) {
            clusters.list[node].calls.resize(1, position);
        }
        ++position;
    }
    return clusters;
}

Clusters foldLayers(Clusters clusters, const Graph& graph, const std::vector<Layer>& layers,
                    const std::set<int>& open) {
    const auto stretches = stretchesOf(clusters, graph, layers);
    std::vector<int> folds(layers.size(), -1);
    std::vector<int> targets;
    for (int next = 0; const int stretch : stretches) {
        auto& layer = clusters.list[targets.size()].layer;
        layer = stretch > 0 && stretch % 2 == 1 ? std::optional(stretch / 2) : std::nullopt;
        if (layer && !open.contains(*layer)) {
            targets.push_back(folds[*layer] = folds[*layer] < 0 ? next++ : folds[*layer]);
        } else {
            targets.push_back(next++);
        }
    }
    return regroup(clusters, targets);
}

Clusters keepNeighbourhood(const Clusters& clusters, const std::vector<int>& calls,
                           const std::vector<NodeId>& nodes, int reach) {
    const auto [up, down] = linksOf(clusters);
    std::vector<int> targets(clusters.list.size(), -1);
    for (const Links* links : {&up, &down}) {
        std::vector<int> left(targets.size(), -1); // How many more calls may be passed from there.
        std::deque<int> queue;
        for (int id = 0; id < count(targets); ++id) {
            const Cluster& cluster = clusters.list[id];
            if (std::ranges::find_first_of(cluster.calls, calls) != cluster.calls.end() ||
                std::ranges::find_first_of(cluster.nodes, nodes) != cluster.nodes.end()) {
                left[id] = reach;
                queue.push_back(id);
            }
        }
        for (; !queue.empty(); queue.pop_front()) {
            targets[queue.front()] = 0;
            for (const int next : left[queue.front()] > 0 ? (*links)[queue.front()] : std::vector<int>()) {
                if (const int rest = left[queue.front()] - (clusters.list[next].calls.empty() ? 0 : 1);
                    rest > left[next]) {
                    left[next] = rest;
                    queue.push_back(next);
                }
            }
        }
    }
    for (int next = 0; int& target : targets) {
        target = target < 0 ? target : next++;
    }
    return regroup(clusters, targets);
}

} // namespace fusebench
