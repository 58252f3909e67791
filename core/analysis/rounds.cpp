#include "core/analysis/rounds.h"

#include "core/compiler/compile.h"
#include "core/inductor/scheduler_nodes.h"
#include "core/support/containers.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

/// For each scheduler node that was fused by then, the first of its group.
std::map<std::string, std::string> leadersAfter(const Plan& plan, int round) {
    std::map<std::string, std::string> leaders;
    for (const Decision& decision : plan.decisions) {
        if (decision.kind == Decision::Kind::Fuse && decision.verdict == Decision::Verdict::Accepted &&
            decision.round > 0 && decision.round <= round) {
            auto members = membersOf(decision.first);
            append(members, membersOf(decision.second));
            std::set<std::string> merged;
            std::ranges::for_each(members, [&](const std::string& name) {
                merged.insert(leaders.emplace(name, name).first->second);
            });
            for (auto& entry : leaders) {
                entry.second = merged.contains(entry.second) ? *merged.begin() : entry.second;
            }
        }
    }
    return leaders;
}

/// A node that is no scheduler node's origin, such as a view, goes with those that use it.
std::vector<std::string> nodesOf(const Graph& graph, const Call& call, std::set<std::string> own,
                                 const std::set<std::string>& origins) {
    for (auto name = call.nodes.rbegin(); name != call.nodes.rend(); ++name) {
        const auto node = own.contains(*name) ? graph.find(*name) : std::nullopt;
        for (const NodeId input : node ? graph.nodes[*node].inputs() : std::vector<NodeId>()) {
            if (!origins.contains(graph.nodes[input].name)) {
                own.insert(graph.nodes[input].name);
            }
        }
    }
    return filtered(call.nodes, [&](const std::string& name) { return own.contains(name); });
}

Plan takeApart(const Graph& graph, const Plan& plan, int round) {
    auto leaders = leadersAfter(plan, round);
    std::vector<std::vector<const SchedulerNode*>> members(plan.calls.size());
    for (const SchedulerNode& node : plan.schedulerNodes) {
        if (node.call) {
            members[*node.call].push_back(&node);
        }
    }
    Plan earlier{.origin = plan.origin, .buffers = plan.buffers, .kernels = plan.kernels};
    for (size_t position = 0; position < members.size(); ++position) {
        const Call& call = plan.calls[position];
        std::vector<std::string> order; // By their last members, so that each follows what it reads.
        std::map<std::string, std::pair<std::vector<std::string>, std::set<std::string>>> groups;
        std::set<std::string> origins;
        for (const SchedulerNode* node : members[position]) {
            const std::string& leader = leaders.emplace(node->name, node->name).first->second;
            std::erase(order, leader);
            order.push_back(leader);
            groups[leader].first.push_back(node->name);
            groups[leader].second.insert(node->origins.begin(), node->origins.end());
            origins.insert(node->origins.begin(), node->origins.end());
        }
        if (!call.kernel || order.size() <= 1) {
            earlier.calls.push_back(call);
            continue;
        }
        for (const std::string& leader : order) {
            earlier.calls.push_back({join(groups[leader].first, "_"), call.kernel,
                                     nodesOf(graph, call, groups[leader].second, origins)});
        }
    }
    return earlier;
}

} // namespace

std::vector<Round> roundsOf(const Plan& plan) {
    std::map<int, Round> byNumber{{0, {}}};
    for (const Decision& decision : plan.decisions) {
        if (decision.isAboutFusing() && decision.round > 0) {
            Round& round = byNumber.emplace(decision.round, Round{decision.round}).first->second;
            ++(decision.verdict == Decision::Verdict::Accepted ? round.fused : round.refused);
        }
    }
    std::vector<Round> rounds;
    std::ranges::transform(byNumber, std::back_inserter(rounds),
                           [](const auto& entry) { return entry.second; });
    return rounds;
}

std::vector<int> callsWithin(const Plan& earlier, const Plan& finished, const std::set<int>& calls) {
    std::set<std::string> nodes;
    for (const int call : calls) {
        nodes.insert(finished.calls.at(call).nodes.begin(), finished.calls[call].nodes.end());
    }
    std::vector<int> within;
    for (int call = 0; call < count(earlier.calls); ++call) {
        const auto& own = earlier.calls[call].nodes;
        if (!own.empty() &&
            std::ranges::all_of(own, [&](const std::string& node) { return nodes.contains(node); })) {
            within.push_back(call);
        }
    }
    return within;
}

Plan planAfterRound(const Graph& graph, const Plan& plan, int round) {
    if (plan.origin == Origin::Inductor) {
        return takeApart(graph, plan, round);
    }
    PlanInputs inputs = plan.inputs;
    inputs.settings["max_fusion_rounds"] = std::to_string(round);
    return compile(graph, inputs).plan;
}

} // namespace fusebench
