#include "core/analysis/explanations.h"

#include "core/inductor/scheduler_nodes.h"
#include "core/plan/verdicts.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

/// What a name stands for in one plan.
struct Party {
    std::set<int> calls;
    std::set<std::string> names; ///< As decisions have them: scheduler nodes, or in a native plan FX nodes.
    std::vector<std::string> nodes; ///< Its FX nodes, if it was given as such.

    bool exists() const { return !calls.empty() || !names.empty(); }
};

std::vector<std::string> nodesAtLine(const std::optional<Graph>& graph, const std::string& place) {
    const size_t colon = place.rfind(':');
    const auto line = colon == std::string::npos ? std::nullopt : parseInteger(place.substr(colon + 1));
    std::vector<std::string> nodes;
    for (size_t i = 0; graph && line && i < graph->nodes.size(); ++i) {
        const auto& source = graph->nodes[i].source;
        if (source && source->line == line &&
            ("/" + source->file).ends_with((place.starts_with('/') ? "" : "/") + place.substr(0, colon))) {
            nodes.push_back(graph->nodes[i].name);
        }
    }
    return nodes;
}

/// A view does no work, so it stands for the node that it looks at.
std::string behindViews(const std::optional<Graph>& graph, const Plan& plan, std::string name) {
    while (graph && graph->find(name) && !plan.callOfNode(name)) {
        const Node& node = graph->nodes[graph->find(name).value()];
        if (!node.isView() || node.inputs().empty()) {
            break;
        }
        name = graph->nodes[node.inputs()[0]].name;
    }
    return name;
}

Party resolve(const Plan& plan, const std::optional<Graph>& graph, const std::string& name) {
    Party party;
    auto nodes = nodesAtLine(graph, name);
    nodes.push_back(behindViews(graph, plan, name));
    const auto members = membersOf(name);
    for (const SchedulerNode& node : plan.schedulerNodes) {
        if (contains(members, node.name)) {
            party.names.insert(node.name);
            if (node.call) {
                party.calls.insert(*node.call);
            }
        }
    }
    if (party.exists()) {
        return party;
    }
    for (int position = 0; position < count(plan.calls); ++position) {
        const Call& call = plan.calls[position];
        const bool writesIt =
            std::any_of(call.transfers.begin(), call.transfers.end(),
                        [&](const Transfer& each) { return each.isWrite && each.name == name; });
        if (call.name == name || writesIt ||
            std::any_of(nodes.begin(), nodes.end(),
                        [&](const std::string& node) { return contains(call.nodes, node); })) {
            party.calls.insert(position);
        }
    }
    party.nodes = nodes;
    for (const std::string& node : nodes) {
        const auto maker =
            std::find_if(plan.schedulerNodes.begin(), plan.schedulerNodes.end(),
                         [&](const SchedulerNode& each) { return contains(each.origins, node); });
        if (maker != plan.schedulerNodes.end() || (plan.origin == Origin::Native && !party.calls.empty())) {
            party.names.insert(plan.origin == Origin::Native ? node : maker->name);
        }
    }
    return party;
}

/// The last of the decisions that have a name of each party on either side.
const Decision* lastBetween(const Plan& plan, const Party& a, const Party& b, Decision::Verdict verdict) {
    const auto names = [&](const std::string& side, const Party& party) {
        const auto members = plan.origin == Origin::Native ? std::vector{side} : membersOf(side);
        return std::any_of(members.begin(), members.end(),
                           [&](const std::string& member) { return party.names.contains(member); });
    };
    const Decision* last = nullptr;
    for (const Decision& each : plan.decisions) {
        if (each.isAboutFusing() && each.verdict == verdict && (each.rule != "order" || last == nullptr) &&
            ((names(each.first, a) && names(each.second, b)) ||
             (names(each.first, b) && names(each.second, a)))) {
            last = &each;
        }
    }
    return last;
}

/// Whether both parties have scheduler nodes in the call, and none of those were fused with each other.
bool areApart(const Plan& plan, const Party& a, const Party& b, int call) {
    std::array<std::set<int>, 2> groups;
    for (const SchedulerNode& node : plan.schedulerNodes) {
        for (const int side : {0, 1}) {
            if (const Party& party = side == 0 ? a : b;
                node.call == call &&
                (party.names.contains(node.name) ||
                 std::any_of(party.nodes.begin(), party.nodes.end(),
                             [&](const std::string& name) { return contains(node.origins, name); }))) {
                groups.at(side).insert(node.group);
            }
        }
    }
    return !groups[0].empty() && !groups[1].empty() &&
           std::none_of(groups[0].begin(), groups[0].end(),
                        [&](int group) { return groups[1].contains(group); });
}

Decision whyFused(const Plan& plan, const Party& a, const Party& b) {
    const Decision* accepted = lastBetween(plan, a, b, Decision::Verdict::Accepted);
    // A matmul's choice names only the last node of its epilogue.
    for (const Decision& each : plan.decisions) {
        const bool isMatmuls = each.kind == Decision::Kind::Template && each.isAboutFusing() &&
                               each.verdict == Decision::Verdict::Accepted &&
                               (a.names.contains(each.first) || b.names.contains(each.first));
        accepted = accepted == nullptr && isMatmuls ? &each : accepted;
    }
    Decision decision = accepted != nullptr ? *accepted
                                            : Decision{.verdict = Decision::Verdict::Accepted,
                                                       .rule = "same_kernel",
                                                       .reason = "Derived: one kernel runs both.",
                                                       .derived = true};
    if (const Decision* refused = lastBetween(plan, a, b, Decision::Verdict::Refused)) {
        decision.reason += fmt::format(" Earlier they were still refused: {}.",
                                       refused->logged.empty() ? refused->rule : refused->logged);
    }
    return decision;
}

Explanation explainIn(const PlanReport& report, const Party& a, const Party& b) {
    const Plan& plan = report.plan;
    if (a.calls.empty() || b.calls.empty()) {
        const Decision* refused = lastBetween(plan, a, b, Decision::Verdict::Refused);
        const bool fused = lastBetween(plan, a, b, Decision::Verdict::Accepted) != nullptr ||
                           (refused != nullptr && refused->overturned) || a.names == b.names;
        const Decision unknown{
            .rule = "unknown",
            .reason = "The log has no verdict on them, and the files do not say which step runs each.",
            .derived = true};
        return {&report, fused, "", "",
                fused ? whyFused(plan, a, b) : (refused != nullptr ? *refused : unknown)};
    }
    const Traffic traffic(plan);
    std::pair<int, int> best;
    std::optional<std::tuple<bool, bool, int64_t, int>> bestScore;
    for (const int one : a.calls) {
        for (const int other : b.calls) {
            const auto [first, second] = std::minmax(one, other);
            const int64_t saved = one == other ? 0 : traffic.bytesSaved(one, other).value_or(0);
            // Asked about a kernel and itself, the user means two of its launches only if they share data.
            const auto score = std::tuple(one == other, saved > 0 && !traffic.callBetween(first, second),
                                          saved, first - second);
            if (score > bestScore) {
                bestScore = score;
                best = {one, other};
            }
        }
    }
    const auto describe = [&](int call) { return fmt::format("{} (step {})", plan.calls[call].name, call); };
    Explanation explanation{&report, best.first == best.second, describe(best.first), describe(best.second)};
    if (explanation.isFused && areApart(plan, a, b, best.first)) {
        const Decision* refused = lastBetween(plan, a, b, Decision::Verdict::Refused);
        explanation.isFused = false;
        explanation.decision = refused != nullptr
                                   ? *refused
                                   : Decision{.rule = "unknown",
                                              .reason = "Derived: no verdict on them is recorded.",
                                              .derived = true};
        explanation.decision.reason += " One function runs both, but in separate loops.";
        return explanation;
    }
    if (explanation.isFused) {
        explanation.decision = whyFused(plan, a, b);
        return explanation;
    }
    explanation.decision =
        finalRefusal(plan, traffic, std::min(best.first, best.second), std::max(best.first, best.second));
    // Of two scheduler nodes by name, their own verdict says more than that of their kernels.
    const Decision* own = lastBetween(plan, a, b, Decision::Verdict::Refused);
    if (own != nullptr && own->rule != "order" && explanation.decision.rule != "matmul_epilogue" &&
        own->firstCall && own->secondCall &&
        std::minmax(*own->firstCall, *own->secondCall) == std::minmax(best.first, best.second)) {
        const auto bytes = explanation.decision.bytesSaved;
        explanation.decision = *own;
        explanation.decision.bytesSaved = own->bytesSaved ? own->bytesSaved : bytes;
    }
    return explanation;
}

} // namespace

std::vector<Explanation> explainPair(const std::vector<PlanReport>& reports, const std::string& a,
                                     const std::string& b) {

    std::vector<Explanation> explanations;
    std::array<bool, 2> exists{};
    for (const PlanReport& report : reports) {
        const auto graph = report.loadGraph();
        const std::array parties{resolve(report.plan, graph, a), resolve(report.plan, graph, b)};
        exists = {exists[0] || parties[0].exists(), exists[1] || parties[1].exists()};
        if (parties[0].exists() && parties[1].exists()) {
            explanations.push_back(explainIn(report, parties[0], parties[1]));
        }
    }
    if (explanations.empty()) {
        throw InputError(
            exists[0] && exists[1]
                ? fmt::format(
                      "'{}' and '{}' are in different graphs, and only what is in one graph can be fused", a,
                      b)
                : fmt::format("no step runs '{}': give an op's FX node, a scheduler node, a buffer, a kernel "
                              "or file:line",
                              exists[0] ? b : a));
    }
    return explanations;
}

} // namespace fusebench
