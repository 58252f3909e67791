#include "core/plan/grouping.h"

#include "core/graph/graph.h"
#include "core/support/containers.h"

#include <numeric>

namespace fusebench {
namespace {

/// FX names a node after its op. A compiler may charge a view to whichever call it likes.
bool namesAView(const std::string& node) {
    const size_t end = node.find_last_not_of("0123456789");
    return Node{.target = node.substr(0, end != std::string::npos && node[end] == '_' ? end : node.size())}
        .isView();
}

/// Disjoint sets of calls. Those of the second plan are numbered on from the first's.
class Sets {
public:
    explicit Sets(size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

    int of(int call) {
        while (parents_[call] != call) {
            call = parents_[call] = parents_[parents_[call]];
        }
        return call;
    }

    void join(int a, int b) {
        const auto [low, high] = std::minmax({of(a), of(b)});
        parents_[high] = low;
    }

private:
    std::vector<int> parents_;
};

} // namespace

std::vector<Grouping> matchCalls(const Plan& first, const Plan& second) {
    const int boundary = count(first.calls);
    const int total = boundary + count(second.calls);
    const auto sideOf = [&](int call) { return call < boundary ? 0 : 1; };
    const auto nodesOf = [&](int call) -> const std::vector<std::string>& {
        return (call < boundary ? first.calls[call] : second.calls[call - boundary]).nodes;
    };
    std::map<std::string, std::array<std::vector<int>, 2>> runners;
    for (int call = 0; call < total; ++call) {
        for (const std::string& node : nodesOf(call)) {
            if (!namesAView(node)) {
                runners[node].at(sideOf(call)).push_back(call);
            }
        }
    }
    Sets sets(total);
    std::vector<bool> isMatched(total);
    for (const auto& [node, sides] : runners) {
        if (sides[0].size() == 1 && sides[1].size() == 1) {
            sets.join(sides[0][0], sides[1][0]);
            isMatched[sides[0][0]] = isMatched[sides[1][0]] = true;
        }
    }
    for (int call = 0; call < total; ++call) {
        std::map<int, int> shared;
        for (const std::string& node : isMatched[call] ? std::vector<std::string>() : nodesOf(call)) {
            for (const int other : runners[node].at(1 - sideOf(call))) {
                ++shared[other];
            }
        }
        if (!shared.empty()) {
            sets.join(call,
                      std::ranges::max_element(shared, {}, &decltype(shared)::value_type::second)->first);
        }
    }
    std::map<int, Grouping> bySet;
    for (int call = 0; call < total; ++call) {
        Grouping& grouping = bySet[sets.of(call)];
        grouping.calls.at(sideOf(call)).push_back(call - sideOf(call) * boundary);
        for (const std::string& node : call < boundary ? nodesOf(call) : std::vector<std::string>()) {
            if (!runners[node][1].empty()) {
                addOnce(grouping.nodes, node);
            }
        }
    }
    std::vector<Grouping> groupings(bySet.size());
    std::ranges::transform(bySet, groupings.begin(), [](auto& entry) { return std::move(entry.second); });
    return groupings;
}

} // namespace fusebench
