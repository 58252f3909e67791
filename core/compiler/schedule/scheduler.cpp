#include "core/compiler/schedule/scheduler.h"

#include "core/compiler/schedule/group_graph.h"
#include "core/compiler/schedule/inlining.h"
#include "core/compiler/schedule/rules.h"
#include "core/support/containers.h"

namespace fusebench {
namespace {

/// Two groups, each named by a member so that the pair outlives merges.
struct Pair {
    ValueId first = 0;
    ValueId second = 0;
    int64_t sharedBytes = 0;
};

class Scheduler {
public:
    Scheduler(const Program& program, const Settings& settings)
        : program_(program), settings_(settings), inlining_(decideInlining(program, settings)),
          graph_(program, inlining_.stored), decisions_(std::move(inlining_.decisions)) {
        int stored = 0;
        for (ValueId id = 0; id < count(program.values); ++id) {
            storedBefore_.push_back(stored);
            stored += graph_.makerOf(id) ? 1 : 0;
        }
    }

    Schedule run() {
        for (bool changed = true; changed; ++round_) {
            changed = false;
            for (const Pair& pair : candidates()) {
                changed = tryPair(pair) || changed;
            }
        }
        for (const auto& [pair, position] : refusals_) {
            if (graph_.makerOf(std::get<0>(pair)) == graph_.makerOf(std::get<1>(pair))) {
                decisions_[position].reason += " They were fused later.";
                decisions_[position].overturned = true;
            }
        }
        return {graph_.takeOrdered(), std::move(decisions_)};
    }

private:
    /// The member of a group that stands for it where it reads `value`: the first one made after that.
    ValueId readerIn(GroupId group, ValueId value) const {
        const auto& members = graph_[group].members;
        const auto found = std::upper_bound(members.begin(), members.end(), value);
        return found == members.end() ? members.back() : *found;
    }

    std::vector<Pair> candidates() const {
        // A tensor that every layer reads must not give a pair for every two layers.
        constexpr int nearestReaders = 16;
        std::map<std::pair<GroupId, GroupId>, Pair> byGroups;
        const auto note = [&](GroupId a, GroupId b, const Pair& pair) {
            const auto [entry, isNew] = byGroups.emplace(std::minmax(a, b), pair);
            entry->second.sharedBytes += isNew ? 0 : pair.sharedBytes;
        };
        for (ValueId value = count(program_.values) - 1; value >= 0; --value) {
            const int64_t bytes = program_[value].bytes();
            std::vector<GroupId> kernels;
            for (const GroupId reader : graph_.readersOf(value)) {
                const auto maker = graph_.makerOf(value);
                if (maker && (graph_[*maker].nest || graph_[reader].nest)) {
                    note(*maker, reader, {value, readerIn(reader, value), 2 * bytes});
                }
                if (graph_[reader].nest) {
                    for (int i = std::max(count(kernels) - nearestReaders, 0); i < count(kernels); ++i) {
                        note(kernels[i], reader,
                             {readerIn(kernels[i], value), readerIn(reader, value), bytes});
                    }
                    kernels.push_back(reader);
                }
            }
        }
        std::vector<Pair> pairs;
        pairs.reserve(byGroups.size());
        for (const auto& entry : byGroups) {
            pairs.push_back(entry.second);
        }
        const auto key = [](const Pair& pair) {
            return std::pair(-pair.sharedBytes, std::abs(pair.second - pair.first));
        };
        std::stable_sort(pairs.begin(), pairs.end(),
                         [&](const Pair& a, const Pair& b) { return key(a) < key(b); });
        return pairs;
    }

    bool tryPair(Pair pair) {
        GroupId first = graph_.makerOf(pair.first).value();
        GroupId second = graph_.makerOf(pair.second).value();
        // A group's size tells whether it has changed since the pair was last judged.
        const auto sized = [&](GroupId id) { return std::pair(id, graph_[id].members.size()); };
        if (first == second ||
            !judged_.emplace(sized(std::min(first, second)), sized(std::max(first, second))).second) {
            return false;
        }
        const bool bothKernels = graph_[first].nest && graph_[second].nest;
        if (graph_.feeds(second, first) ||
            (bothKernels && !graph_.feeds(first, second) && graph_.groupBetween(second, first))) {
            std::swap(first, second);
            std::swap(pair.first, pair.second);
        }
        const auto between = bothKernels ? graph_.groupBetween(first, second) : std::nullopt;
        const Proposal proposal{graph_[first], graph_[second],
                                between ? std::optional(graph_[*between].members.front()) : std::nullopt,
                                std::abs(storedBefore_[pair.second] - storedBefore_[pair.first]) - 1,
                                [&](ValueId value) {
                                    const auto& readers = graph_.readersOf(value);
                                    return inlining_.pinned[value] ||
                                           std::any_of(readers.begin(), readers.end(), [&](GroupId id) {
                                               return id != first && id != second;
                                           });
                                }};
        Judgement judgement = judgeFusion(program_, settings_, proposal);
        record(pair, std::move(judgement.decision));
        if (judgement.fused) {
            graph_.merge(first, second, std::move(*judgement.fused));
        }
        return judgement.fused.has_value();
    }

    /// A pair that the same rule refuses again in a later round is recorded once, as last judged.
    void record(const Pair& pair, Decision decision) {
        decision.first = program_.nameOf(pair.first);
        decision.second = program_.nameOf(pair.second);
        decision.round = round_;
        size_t position = decisions_.size();
        if (decision.verdict == Decision::Verdict::Refused) {
            position =
                refusals_.emplace(std::tuple(pair.first, pair.second, decision.rule), position).first->second;
        }
        decisions_.resize(std::max(decisions_.size(), position + 1));
        decisions_[position] = std::move(decision);
    }

    using SizedGroup = std::pair<GroupId, size_t>;

    const Program& program_;
    const Settings& settings_;
    Inlining inlining_;
    GroupGraph graph_;
    std::vector<Decision> decisions_;
    std::vector<int> storedBefore_;
    std::set<std::pair<SizedGroup, SizedGroup>> judged_;
    std::map<std::tuple<ValueId, ValueId, std::string>, size_t> refusals_;
    int round_ = 1;
};

} // namespace

Schedule scheduleProgram(const Program& program, const Settings& settings) {
    return Scheduler(program, settings).run();
}

} // namespace fusebench
