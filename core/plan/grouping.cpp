#include "core/plan/grouping.h"

#include "core/graph/graph.h"
#include "core/support/containers.h"

#include <numeric>

namespace fusebench {
namespace {

/// FX names a node after its op. A compiler may charge a view to whichever step it likes.
bool namesAView(const std::string& node) {
    const size_t end = node.find_last_not_of("0123456789");
    return Node{.target = node.substr(0, end != std::string::npos && node[end] == '_' ? end : node.size())}
        .isView();
}

/// Disjoint sets of steps. Those of the second plan are numbered on from the first's.
class Sets {
public:
    explicit Sets(size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

    int of(int step) {
        while (parents_[step] != step) {
            step = parents_[step] = parents_[parents_[step]];
        }
        return step;
    }

    void join(int a, int b) {
        const auto [low, high] = std::minmax({of(a), of(b)});
        parents_[high] = low;
    }

private:
    std::vector<int> parents_;
};

} // namespace

std::vector<Grouping> matchSteps(const Plan& first, const Plan& second) {
    const int boundary = count(first.steps);
    const int total = boundary + count(second.steps);
    const auto sideOf = [&](int step) { return step < boundary ? 0 : 1; };
    const auto nodesOf = [&](int step) -> const std::vector<std::string>& {
        return (step < boundary ? first.steps[step] : second.steps[step - boundary]).nodes;
    };
    std::map<std::string, std::array<std::vector<int>, 2>> runners;
    for (int step = 0; step < total; ++step) {
        for (const std::string& node : nodesOf(step)) {
            if (!namesAView(node)) {
                runners[node].at(sideOf(step)).push_back(step);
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
    for (int step = 0; step < total; ++step) {
        std::map<int, int> shared;
        for (const std::string& node : isMatched[step] ? std::vector<std::string>() : nodesOf(step)) {
            for (const int other : runners[node].at(1 - sideOf(step))) {
                ++shared[other];
            }
        }
        if (!shared.empty()) {
            sets.join(step,
                      std::ranges::max_element(shared, {}, &decltype(shared)::value_type::second)->first);
        }
    }
    std::map<int, Grouping> bySet;
    for (int step = 0; step < total; ++step) {
        Grouping& grouping = bySet[sets.of(step)];
        grouping.steps.at(sideOf(step)).push_back(step - sideOf(step) * boundary);
        for (const std::string& node : step < boundary ? nodesOf(step) : std::vector<std::string>()) {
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
