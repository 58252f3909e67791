#include "core/layout/repeats.h"

#include "core/support/numbers.h"

#include <fmt/core.h>
#include <unordered_map>

namespace fusebench {
namespace {

/// Each op in [begin, end - period) equals the one a period later.
struct Run {
    int begin = 0;
    int end = 0;
    int period = 1;

    int length() const { return end - begin; }
    /// The last layer often ends otherwise than the rest, so most of one counts as one.
    int repeats() const { return (length() + period / 4) / period; }
    /// Two equal stretches of a few ops are chance.
    bool isStack() const { return repeats() >= 2 && length() >= 24; }
};

/// A run of two periods covers a multiple of its period, so only those places are tried.
Run longestRun(std::span<const int> ops, int begin, int end) {
    Run best;
    for (int period = 2; 2 * period <= end - begin + period / 4 && best.length() < end - begin; ++period) {
        for (int at = begin; at + period < end; at += period) {
            int low = at;
            int high = at;
            while (high + period < end && ops[high] == ops[high + period]) {
                ++high;
            }
            while (low > begin && ops[low - 1] == ops[low - 1 + period]) {
                --low;
            }
            if (const Run run{low, high + period, period}; run.isStack() && run.length() > best.length()) {
                best = run;
            }
            at += (high - at) / period * period;
        }
        if (best.length() > (end - begin) * 9 / 10) {
            break; // Longer periods could only be its multiples.
        }
    }
    return best;
}

} // namespace

std::string Layer::title() const {
    return fmt::format("{} {} of {}", isMain ? "Layer" : "Repeat", position + 1, total);
}

std::vector<Layer> findLayers(const Graph& graph) {
    std::vector<int> ops;
    std::vector<NodeId> nodes;
    std::unordered_map<std::string, int> kinds;
    for (NodeId id = 0; id < count(graph.nodes); ++id) {
        if (const Node& node = graph.nodes[id]; node.kind == NodeKind::Call && !node.symbol) {
            const std::string kind =
                node.tensor ? fmt::format("{} {} {}", node.target, static_cast<int>(node.tensor->dtype),
                                          node.tensor->sizes.size())
                            : node.target;
            ops.push_back(kinds.emplace(kind, count(kinds)).first->second);
            nodes.push_back(id);
        }
    }
    std::vector<Layer> layers;
    for (std::vector<std::pair<int, int>> open{{0, count(ops)}}; !open.empty();) {
        const auto [begin, end] = open.back();
        open.pop_back();
        const Run run = longestRun(ops, begin, end);
        if (!run.isStack()) {
            continue;
        }
        const int stop = std::min(run.end, run.begin + run.repeats() * run.period);
        for (int i = 0; i < run.repeats(); ++i) {
            const int first = run.begin + i * run.period;
            layers.push_back({nodes[first], nodes[std::min(first + run.period, stop) - 1], i, run.repeats(),
                              2 * run.length() >= count(ops)});
        }
        open.emplace_back(begin, run.begin);
        open.emplace_back(stop, end);
    }
    std::ranges::sort(layers, {}, &Layer::first);
    return layers;
}

} // namespace fusebench
