// Which FX nodes each call of an imported plan runs.
#include "core/inductor/imported_plan.h"
#include "core/plan/traffic.h"
#include "core/support/containers.h"

#include <set>
#include <unordered_map>

namespace fusebench {
namespace {

using Names = std::vector<std::string>;

bool isReduction(const Node& node) {
    return contains(std::array{"sum", "mean", "amax", "amin", "max", "min", "prod", "any", "var", "var_mean",
                               "argmax", "argmin", "prepare_softmax_online"},
                    node.opName());
}

/// Provenance if it names this very call; else the log's origins; else the comment on a kernel's first
/// launch.
std::vector<Names> originsOfCalls(const Evidence& evidence, const Plan& plan) {
    std::vector<Names> origins(plan.calls.size());
    for (const SchedulerNode& node : plan.schedulerNodes) {
        if (node.call) {
            append(origins[*node.call], node.origins);
        }
    }
    std::set<int> launched;
    for (size_t call = 0; evidence.wrapper && call < origins.size(); ++call) {
        const WrapperCall& statement = evidence.wrapper->calls[call];
        const bool isFirst = statement.kernel && launched.insert(*statement.kernel).second;
        const std::string key = !statement.handle.empty()
                                    ? statement.handle
                                    : (isFirst && plan.callsOf(*statement.kernel) == 1 ? statement.name : "");
        if (const auto found = evidence.provenance.find(key); found != evidence.provenance.end()) {
            append(origins[call], found->second);
        }
        for (size_t i = 0; isFirst && i < evidence.wrapper->kernels[*statement.kernel].fragment.size(); ++i) {
            origins[call].push_back(evidence.wrapper->kernels[*statement.kernel].fragment[i].first);
        }
        sortUnique(origins[call]);
    }
    return origins;
}

class Linker {
public:
    Linker(const Graph& graph, Plan& plan)
        : graph_(graph), plan_(plan), users_(graph.nodes.size()), firstCall_(graph.nodes.size()),
          sinks_(plan.calls.size()) {
        for (NodeId id = 0; id < count(graph.nodes); ++id) {
            ids_[graph.nodes[id].name] = id;
            byOp_[graph.nodes[id].opName()].push_back(id);
            inputs_.push_back(graph.nodes[id].inputs());
            for (const NodeId input : inputs_.back()) {
                users_[input].push_back(id);
            }
        }
    }

    void run(const std::vector<Names>& origins) {
        for (const Call& call : plan_.calls) {
            libraryOps_.insert(libraryOp(call));
        }
        libraryOps_.erase("sum"); // Kernels begin those that the wrapper ends.
        std::vector<std::optional<int>> writers(plan_.buffers.size());
        for (int position = 0; position < count(plan_.calls); ++position) {
            Call& call = plan_.calls[position];
            std::set<NodeId> nodes;
            for (const std::string& name : origins[position]) {
                if (ids_.contains(name) && graph_.nodes[ids_.at(name)].kind == NodeKind::Call) {
                    nodes.insert(ids_.at(name));
                }
            }
            std::set<int> suppliers;
            for (const BufferId buffer : call.reads) {
                suppliers.insert(writers[buffer].value_or(-1));
            }
            nodes =
                call.kernel ? whatRuns(nodes, position, suppliers) : libraryNodes(nodes, position, suppliers);
            for (const NodeId id : nodes) {
                call.nodes.push_back(graph_.nodes[id].name);
                firstCall_[id] = firstCall_[id].value_or(position);
            }
            for (const BufferId buffer : call.writes) {
                writers[buffer] = position;
            }
        }
    }

private:
    /// Walks back from the last nodes, and stops at what a call that this one reads has stored.
    std::set<NodeId> whatRuns(std::set<NodeId> origins, int call, const std::set<int>& suppliers) {
        // Origins leave out the getitem between an op with several results and its users.
        for (const NodeId id : std::set(origins)) {
            for (const NodeId user : users_[id]) {
                if (graph_.nodes[user].target == "getitem") {
                    origins.insert(user);
                }
            }
        }
        const std::string& kind = plan_.kernels[plan_.calls[call].kernel.value()].kind;
        // A kernel that only lays out a library call's operand has that call among its origins.
        std::erase_if(origins, [&](NodeId id) {
            const Node& node = graph_.nodes[picksResult(id) ? inputs_[id][0] : id];
            return libraryOps_.contains(node.opName()) && !(kind == "template" && isMatmul(node.opName()));
        });
        std::set<NodeId> runs;
        std::set<NodeId> starts; // Those that it runs from their operands, and does not just finish.
        for (auto id = origins.rbegin(); id != origins.rend(); ++id) {
            const Node& node = graph_.nodes[*id];
            const auto usedBy = [&](const std::set<NodeId>& set) {
                return std::any_of(users_[*id].begin(), users_[*id].end(),
                                   [&](NodeId user) { return set.contains(user); });
            };
            const bool isSink = !usedBy(origins) && (!picksResult(*id) || !firstCall_[inputs_[*id][0]]);
            const bool wasStored = std::any_of(suppliers.begin(), suppliers.end(), [&](int supplier) {
                return supplier >= 0 && sinks_[supplier].contains(*id);
            });
            // A split reduction runs in two kernels, but no reduction runs in a pointwise one.
            const bool isDone = isReduction(node) ? firstCall_[*id] && kind == "pointwise"
                                                  : wasStored || (firstCall_[*id] && isMatmul(node.opName()));
            if (isSink || (usedBy(starts) && !isDone)) {
                runs.insert(*id);
                if (!isReduction(node) || !firstCall_[*id] || !suppliers.contains(*firstCall_[*id])) {
                    starts.insert(*id);
                }
            }
            if (isSink) {
                sinks_[call].insert(*id);
            }
        }
        return runs;
    }

    bool picksResult(NodeId id) const { return graph_.nodes[id].target == "getitem" && !inputs_[id].empty(); }

    NodeId behindViews(NodeId id) const {
        while (graph_.nodes[id].isView() && !inputs_[id].empty()) {
            id = inputs_[id][0];
        }
        return id;
    }

    /// Without provenance, a library call is the one node of its op whose operands come from where its
    /// own do.
    std::set<NodeId> libraryNodes(const std::set<NodeId>& origins, int position,
                                  const std::set<int>& suppliers) {
        const Call& call = plan_.calls[position];
        const std::string op = libraryOp(call) == "bias_addmm" ? "addmm" : libraryOp(call);
        std::vector<NodeId> best;
        int bestScore = 1;
        // The sum that ends a mix-order reduction finishes a node that a kernel began.
        const bool finishes =
            op == "sum" && !call.reads.empty() && plan_.buffers[call.reads[0]].name.starts_with("workspace");
        for (const NodeId id : byOp_[op]) {
            int score = origins.contains(id) ? 100 : 0;
            for (const NodeId input : firstCall_[id] ? std::vector<NodeId>() : inputs_[id]) {
                const NodeId source = behindViews(input);
                const auto isRead = [&](const Transfer& each) {
                    return !each.isWrite && each.name == graph_.nodes[source].name;
                };
                score += (firstCall_[source] && suppliers.contains(*firstCall_[source])) ||
                                 std::any_of(call.transfers.begin(), call.transfers.end(), isRead)
                             ? 1
                             : 0;
            }
            if ((finishes ? origins.contains(id) : !firstCall_[id]) && score >= bestScore) {
                best.resize(score > bestScore ? 0 : best.size());
                best.push_back(id);
                bestScore = score;
            }
        }
        std::set<NodeId> nodes;
        if (best.size() == 1) {
            nodes = sinks_[position] = {best[0]};
            for (const NodeId user : users_[best[0]]) {
                if (graph_.nodes[user].target == "getitem") {
                    nodes.insert(user);
                }
            }
        }
        return nodes;
    }

    const Graph& graph_;
    Plan& plan_;
    std::unordered_map<std::string, NodeId> ids_;
    std::unordered_map<std::string, std::vector<NodeId>> byOp_;
    std::vector<std::vector<NodeId>> inputs_;
    std::vector<std::vector<NodeId>> users_;
    std::vector<std::optional<int>> firstCall_;
    std::vector<std::set<NodeId>> sinks_;
    std::set<std::string> libraryOps_;
};

} // namespace

void linkGraphNodes(const Evidence& evidence, Plan& plan) {
    const auto origins = originsOfCalls(evidence, plan);
    if (const Graph* graph = evidence.plannedGraph()) {
        Linker(*graph, plan).run(origins);
        return;
    }
    for (size_t call = 0; call < origins.size(); ++call) {
        plan.calls[call].nodes = origins[call];
    }
}

} // namespace fusebench
