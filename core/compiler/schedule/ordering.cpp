#include "core/compiler/schedule/ordering.h"

#include <numeric>
#include <utility>

namespace fusebench {
namespace {

using Order = std::vector<int>;
using Edges = std::vector<std::vector<int>>;

/// Each call as late as it can be: just before the first that needs it, taking the final calls in their
/// order.
Order onDemand(const Edges& predecessors, const Edges& successors) {
    Order order;
    std::vector<bool> seen(predecessors.size());
    for (int last = 0; last < count(predecessors); ++last) {
        for (std::vector<int> path(successors[last].empty() ? 1 : 0, last); !path.empty();) {
            int next = count(predecessors);
            for (const int before : predecessors[path.back()]) {
                next = seen[before] ? next : std::min(next, before);
            }
            if (next < count(predecessors)) {
                seen[next] = true;
                path.push_back(next);
            } else {
                order.push_back(path.back());
                path.pop_back();
            }
        }
    }
    return order;
}

/// Follows an order, but takes first any call that frees at least as much as it allocates.
class EagerFreeing {
public:
    EagerFreeing(const Program& program, const std::vector<Footprint>& footprints, const Edges& successors)
        : program_(program), footprints_(footprints), successors_(successors), kept_(keptStorages(program)),
          readers_(kept_.size()), waiting_(footprints.size()), places_(footprints.size()) {
        for (int call = 0; call < count(footprints); ++call) {
            for (const ValueId storage : footprints[call].reads) {
                readers_[storage].insert(call);
            }
            for (const int later : successors[call]) {
                ++waiting_[later];
            }
        }
    }

    /// With `byGrowth`, the call that adds least goes first, whatever its place.
    Order run(const Order& given, bool byGrowth) {
        byGrowth_ = byGrowth;
        for (int place = 0; const int call : given) {
            places_[call] = place++;
        }
        std::ranges::for_each(given, [&](int call) { offer(call); });
        Order order;
        while (!ready_.empty()) {
            const int call = given[ready_.extract(ready_.begin()).value().second];
            if (std::exchange(waiting_[call], -1) == 0) {
                order.push_back(call);
                finish(call);
            }
        }
        return order;
    }

private:
    /// A call may be offered again, when it has become the last reader of something.
    void offer(int call) {
        if (waiting_[call] != 0) {
            return;
        }
        int64_t growth = 0;
        for (const ValueId storage : footprints_[call].made) {
            growth += program_.storageBytes(storage);
        }
        for (const ValueId storage : footprints_[call].reads) {
            growth -= readers_[storage].size() == 1 && !kept_[storage] ? program_.storageBytes(storage) : 0;
        }
        ready_.emplace(std::clamp<int64_t>(growth, 0, byGrowth_ ? std::numeric_limits<int64_t>::max() : 1),
                       places_[call]);
    }

    void finish(int call) {
        for (const ValueId storage : footprints_[call].reads) {
            readers_[storage].erase(call);
            if (readers_[storage].size() == 1) {
                offer(*readers_[storage].begin());
            }
        }
        for (const int later : successors_[call]) {
            --waiting_[later];
            offer(later);
        }
    }

    const Program& program_;
    const std::vector<Footprint>& footprints_;
    const Edges& successors_;
    std::vector<bool> kept_;
    std::vector<std::set<int>> readers_; ///< Those that have yet to run.
    std::vector<int> waiting_;           ///< For how many calls; -1 once it has run.
    std::vector<int> places_;
    std::set<std::pair<int64_t, int>> ready_;
    bool byGrowth_ = false;
};

} // namespace

std::vector<int> orderForMemory(const Program& program, const std::vector<Footprint>& footprints,
                                const Edges& predecessors, const Settings& settings) {
    Order own(footprints.size());
    std::iota(own.begin(), own.end(), 0);
    if (!settings.reorder) {
        return own;
    }
    Edges successors(own.size());
    for (const int call : own) {
        for (const int before : predecessors[call]) {
            successors[before].push_back(call);
        }
    }
    const Order late = onDemand(predecessors, successors);
    const EagerFreeing eager(program, footprints, successors);
    const std::array orders{own, EagerFreeing(eager).run(own, false), late,
                            EagerFreeing(eager).run(late, false), EagerFreeing(eager).run(own, true)};
    std::array<int64_t, orders.size()> peaks{};
    std::ranges::transform(orders, peaks.begin(),
                           [&](const Order& order) { return peakOf(program, footprints, order, settings); });
    return orders.at(std::ranges::min_element(peaks) - peaks.begin());
}

} // namespace fusebench
