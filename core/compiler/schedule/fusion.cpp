#include "core/compiler/schedule/fusion.h"

#include "core/compiler/schedule/candidates.h"
#include "core/compiler/schedule/contest.h"
#include "core/compiler/schedule/foreach_groups.h"
#include "core/compiler/schedule/inlining.h"
#include "core/compiler/schedule/prologues.h"
#include "core/compiler/schedule/shared_launches.h"
#include "core/compiler/schedule/templates.h"
#include "core/support/containers.h"

#include <chrono>
#include <utility>

namespace fusebench {
namespace {

/// Judging a pair costs as much as the two are large. So a kernel of this many values rests until the next
/// round, and large ones grow by doubling, and not value by value.
constexpr size_t membersInOneRound = 8;

int64_t operationsOf(const Group& group) {
    int64_t operations = 0;
    for (const LoopNest& nest : group.nests) {
        operations += count(nest.expressions());
    }
    return operations;
}

class Fuser {
public:
    Fuser(const Program& program, const Settings& settings, const Overrides& overrides,
          const std::vector<Veto>& vetoes, const GroupTimes& costs, const Job& job)
        : program_(program), settings_(settings), overrides_(overrides), vetoes_(vetoes), costs_(costs),
          job_(job), inlining_(decideInlining(program, settings, overrides)),
          graph_(program, inlining_.stored) {
        result_.decisions = std::move(inlining_.decisions);
        int stored = 0;
        for (ValueId id = 0; id < count(program.values); ++id) {
            storedBefore_.push_back(stored);
            stored += graph_.makerOf(id) ? 1 : 0;
        }
        for (const Group& group : graph_.groups()) {
            result_.effort += operationsOf(group);
        }
    }

    Fusion run() {
        runRounds();
        const auto start = std::chrono::steady_clock::now();
        const bool hasReordered = tryDeferred(mayReorder_);
        result_.loopOrderSeconds =
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        runRoundsIf(hasReordered);
        runRoundsIf(tryDeferred(mayCross_));
        chooseTemplates();
        append(result_.decisions,
               groupForeach(program_, graph_, overrides_, settings_.foreachKernels && settings_.fusion));
        if (settings_.sharedLaunch && settings_.fusion) {
            append(result_.decisions, shareLaunches(program_, settings_, graph_, overrides_));
        }
        if (settings_.normPrologue && settings_.fusion) {
            append(result_.decisions, makePrologues(program_, settings_, graph_, overrides_));
        }
        std::erase_if(result_.unmet, [&](const auto& entry) { return isMet(entry.first); });
        for (const auto& [pair, position] : refusals_) {
            if (Decision& decision = result_.decisions[position];
                std::get<0>(pair) != std::get<1>(pair) &&
                graph_.makerOf(std::get<0>(pair)) == graph_.makerOf(std::get<1>(pair))) {
                decision.reason += " They were fused later.";
                decision.overturned = true;
            }
        }
        result_.ordered = graph_.takeOrdered();
        return std::move(result_);
    }

private:
    int distanceOf(const Candidate& pair) const {
        return std::abs(storedBefore_[pair.second] - storedBefore_[pair.first]) - 1;
    }

    void runRounds() {
        const auto isNear = [&](const Candidate& pair) {
            return distanceOf(pair) <= settings_.maxFusionDistance;
        };
        for (bool changed = true; changed; round_ += changed ? 1 : 0) {
            changed = tryForcedPairs();
            grown_.clear();
            for (const Candidate& pair : findCandidates(program_, graph_, isNear)) {
                changed = tryPair(pair) || changed;
            }
        }
        ++round_;
    }

    void runRoundsIf(bool changed) {
        if (changed) {
            ++round_;
            runRounds();
        }
    }

    /// Gives a permission, and judges the pairs that have waited.
    bool tryDeferred(bool& permission) {
        permission = true;
        waiting_.clear();
        grown_.clear();
        bool changed = false;
        for (const Candidate& pair : std::exchange(deferred_, {})) {
            changed = tryPair(pair) || changed;
        }
        return changed;
    }

    bool isMet(const Overrides::Pair& pair) const {
        return std::ranges::any_of(graph_.groups(), [&](const Group& group) {
            return !group.isLibrary() && group.runs(pair.first) && group.runs(pair.second);
        });
    }

    /// A value that is computed again for each user runs in several groups. The nearest two are taken.
    bool tryForcedPairs() {
        bool changed = false;
        for (const Overrides::Pair& pair : overrides_.fuse) {
            std::optional<std::pair<GroupId, GroupId>> nearest;
            const bool isOpen = round_ <= settings_.maxFusionRounds && !isMet(pair);
            for (GroupId a = 0; isOpen && a < count(graph_.groups()); ++a) {
                for (GroupId b = 0; graph_[a].runs(pair.first) && b < count(graph_.groups()); ++b) {
                    if (graph_[b].runs(pair.second) &&
                        (!nearest || std::abs(a - b) < std::abs(nearest->first - nearest->second))) {
                        nearest = {a, b};
                    }
                }
            }
            if (nearest && !(isMatmul(program_, graph_[nearest->first]) &&
                             isEpilogueOf(nearest->first, nearest->second) && !choosesTemplates_)) {
                changed =
                    judge({memberFor(nearest->first, pair.first), memberFor(nearest->second, pair.second)}) ||
                    changed;
                result_.unmet[pair] = lastRecorded_;
            }
        }
        return changed;
    }

    /// The first member from the node on.
    ValueId memberFor(GroupId group, NodeId node) const {
        const auto& members = graph_[group].members;
        const auto found = std::ranges::find_if(members, [&](ValueId id) {
            return program_[id].node >= node || contains(program_[id].aliases, node);
        });
        return found == members.end() ? members.back() : *found;
    }

    bool isEpilogueOf(GroupId matmul, GroupId reader) const {
        const auto isMade = [&](ValueId read) { return graph_.makerOf(read) == matmul; };
        return !graph_[reader].isLibrary() && !graph_[reader].isTemplate &&
               std::ranges::any_of(graph_[reader].reads, isMade);
    }

    void chooseTemplates() {
        choosesTemplates_ = true;
        tryForcedPairs();
        for (ValueId matmul = 0; matmul < count(program_.values); ++matmul) {
            const auto group =
                program_[matmul].kind == Value::Kind::Matmul ? graph_.makerOf(matmul) : std::nullopt;
            if (!group) {
                continue;
            }
            std::set<GroupId> tried;
            while (const auto next = nextEpilogue(*group, tried)) {
                judge({matmul, *next});
            }
            if (!graph_[*group].isTemplate &&
                (tried.empty() || settings_.forceTemplate || settings_.tuneLibrary)) {
                Judgement judgement = judgeBareMatmul(program_, settings_, graph_[*group]);
                record({matmul, matmul}, std::move(judgement.decision));
                if (judgement.fused) {
                    graph_.merge(*group, *group, std::move(*judgement.fused));
                }
            }
        }
        tryForcedPairs();
    }

    std::optional<ValueId> nextEpilogue(GroupId matmul, std::set<GroupId>& tried) const {
        for (const ValueId member : graph_[matmul].members) {
            for (const GroupId reader : graph_.readersOf(member)) {
                if (isEpilogueOf(matmul, reader) && tried.insert(reader).second) {
                    return readerIn(graph_[reader], member);
                }
            }
        }
        return std::nullopt;
    }

    bool tryPair(const Candidate& pair) {
        const auto [low, high] =
            std::minmax({graph_.makerOf(pair.first).value(), graph_.makerOf(pair.second).value()});
        // A group's size tells whether it has changed since the pair was last judged.
        const std::array<size_t, 4> key{static_cast<size_t>(low), graph_[low].members.size(),
                                        static_cast<size_t>(high), graph_[high].members.size()};
        if (low == high || judged_.contains(key) || waiting_.contains(key) || grown_.contains(low) ||
            grown_.contains(high)) {
            return false;
        }
        const size_t deferredBefore = deferred_.size();
        const bool isFused = judge(pair);
        (deferred_.size() > deferredBefore ? waiting_ : judged_).insert(key);
        return isFused;
    }

    std::optional<Decision> vetoOn(GroupId first, GroupId second) const {
        if (overrides_.separates(graph_[first], graph_[second])) {
            return Decision{
                .basis = Decision::Class::Forced, .rule = "split", .reason = "Forced apart by a split."};
        }
        for (const ValueId read : overrides_.cuts.empty() ? std::vector<ValueId>() : graph_[second].reads) {
            if (overrides_.cuts.contains(read) && graph_.makerOf(read) == first) {
                return Decision{.rule = "max_peak_increase",
                                .reason = "Fusing would keep all that the first reads alive until the second "
                                          "runs, and raise the peak."};
            }
        }
        for (const Veto& veto : vetoes_) {
            if (std::ranges::is_permutation(
                    std::array{graph_.makerOf(veto.parties[0]), graph_.makerOf(veto.parties[1])},
                    std::array{std::optional(first), std::optional(second)})) {
                return veto.decision;
            }
        }
        return std::nullopt;
    }

    bool judge(Candidate pair) {
        if (job_.stopped()) {
            throw Stopped();
        }
        if (round_ > settings_.maxFusionRounds) {
            return false;
        }
        GroupId first = graph_.makerOf(pair.first).value();
        GroupId second = graph_.makerOf(pair.second).value();
        if (graph_.precedes(second, first)) {
            std::swap(first, second);
            std::swap(pair.first, pair.second);
        }
        const bool isEpilogue =
            choosesTemplates_ && isMatmul(program_, graph_[first]) && isEpilogueOf(first, second);
        const auto between = isEpilogue || !(graph_[first].isLibrary() || graph_[second].isLibrary())
                                 ? graph_.groupBetween(first, second)
                                 : std::nullopt;
        const auto staysStored = [&](ValueId value) {
            return inlining_.pinned[value] || program_[value].kind == Value::Kind::Scatter ||
                   std::ranges::any_of(graph_.readersOf(value),
                                       [&](GroupId id) { return id != first && id != second; });
        };
        const bool isForced = overrides_.joins(graph_[first], graph_[second]);
        const Proposal proposal{graph_[first],
                                graph_[second],
                                between ? std::optional(graph_[*between].members.front()) : std::nullopt,
                                distanceOf(pair),
                                staysStored,
                                isForced,
                                mayReorder_ || isForced || !settings_.loopOrder,
                                mayCross_ || isForced,
                                vetoOn(first, second)};
        Judgement judgement = isEpilogue ? judgeEpilogue(program_, settings_, proposal, costs_)
                                         : judgeFusion(program_, settings_, proposal);
        if (judgement.isDeferred) {
            deferred_.push_back(pair);
            return false;
        }
        if (judgement.fused && !isEpilogue && !isForced && settings_.benchmarkFusion) {
            benchmark(proposal, judgement);
        }
        if (judgement.loopOrder &&
            (judgement.fused || judgement.loopOrder->verdict == Decision::Verdict::Refused)) {
            record(pair, *judgement.loopOrder);
        }
        const bool isFree = judgement.decision.basis != Decision::Class::Forced;
        record(pair, std::move(judgement.decision));
        if (!judgement.fused) {
            return false;
        }
        if (isFree) {
            result_.merges.push_back({{pair.first, pair.second},
                                      {graph_[first].members, graph_[second].members},
                                      {graph_[first].reads, graph_[second].reads},
                                      graph_.feeds(first, second)});
        }
        result_.effort += operationsOf(*judgement.fused);
        graph_.merge(first, second, std::move(*judgement.fused));
        if (graph_[first].members.size() >= membersInOneRound) {
            grown_.insert(first);
        }
        return true;
    }

    void benchmark(const Proposal& proposal, Judgement& judgement) const {
        Decision& decision = judgement.decision;
        if (runsForeach(program_, judgement.fused.value())) {
            decision.reason += " Foreach groups are not benchmarked.";
        } else if (const auto contest = measuredContest(
                       costs_, {&proposal.first, &proposal.second, &judgement.fused.value()})) {
            const auto saved = decision.bytesSaved;
            decision = settle(*contest, "benchmark_fusion", "Fused, since that is faster",
                              "Not fused, since that is slower");
            decision.bytesSaved = saved;
            decision.setting = "benchmark_fusion";
            if (decision.verdict == Decision::Verdict::Refused) {
                judgement.fused.reset();
            }
        } else {
            decision.reason += " Not benchmarked: that needs --device.";
        }
    }

    /// A pair that the same rule refuses again in a later round is recorded once, as last judged.
    void record(const Candidate& pair, Decision decision) {
        decision.first = program_.nameOf(pair.first);
        decision.second = program_.nameOf(pair.second);
        decision.round = round_;
        if (decision.contest) {
            decision.contest->names = {decision.first, decision.second,
                                       decision.first + "+" + decision.second};
        }
        auto& decisions = result_.decisions;
        lastRecorded_ = decisions.size();
        if (decision.verdict == Decision::Verdict::Refused) {
            lastRecorded_ =
                refusals_
                    .emplace(std::tuple(pair.first, pair.second, nameOf(decision.kind) + decision.rule),
                             lastRecorded_)
                    .first->second;
        }
        decisions.resize(std::max(decisions.size(), lastRecorded_ + 1));
        decisions[lastRecorded_] = std::move(decision);
    }

    const Program& program_;
    const Settings& settings_;
    const Overrides& overrides_;
    const std::vector<Veto>& vetoes_;
    const GroupTimes& costs_;
    const Job& job_;
    Inlining inlining_;
    GroupGraph graph_;
    Fusion result_;
    std::vector<int> storedBefore_;
    std::set<std::array<size_t, 4>> judged_;
    std::set<GroupId> grown_;                 ///< In this round, to membersInOneRound or beyond.
    std::set<std::array<size_t, 4>> waiting_; ///< Those of deferred_.
    std::vector<Candidate> deferred_;         ///< Until loops may be reordered, or reductions cross.
    std::map<std::tuple<ValueId, ValueId, std::string>, size_t> refusals_;
    size_t lastRecorded_ = 0;
    int round_ = 1;
    bool mayReorder_ = false;
    bool mayCross_ = false;
    bool choosesTemplates_ = false;
};

} // namespace

Fusion fuseProgram(const Program& program, const Settings& settings, const Overrides& overrides,
                   const std::vector<Veto>& vetoes, const GroupTimes& costs, const Job& job) {
    return Fuser(program, settings, overrides, vetoes, costs, job).run();
}

} // namespace fusebench
