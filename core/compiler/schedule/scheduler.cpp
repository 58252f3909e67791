#include "core/compiler/schedule/scheduler.h"

#include "core/compiler/schedule/cuts.h"
#include "core/compiler/schedule/ordering.h"
#include "core/compiler/schedule/peak_suspects.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Parties = std::array<ValueId, 2>;

/// At undoing a fusion. Each schedules the whole program again.
constexpr size_t mostTries = 8;
/// Below this peak, memory is no one's concern.
constexpr int64_t leastBytes = 1 << 20;

class Scheduler {
public:
    Scheduler(const Program& program, const Settings& settings, Overrides overrides, const GroupTimes& costs,
              const Job& job)
        : program_(program), settings_(settings), overrides_(std::move(overrides)), costs_(costs), job_(job),
          best_(attempt()) {}

    Schedule run() {
        inlineForForcedPairs();
        cutLongChains();
        undoCostlyFusions();
        Schedule schedule{.decisions = best_.fusion.decisions, .loopOrderSeconds = loopOrderSeconds_};
        for (const Overrides::Pair& pair : overrides_.fuse) {
            const auto& groups = best_.fusion.ordered.groups;
            if (std::ranges::none_of(groups, [&](const Group& group) {
                    return !group.isLibrary() && group.runs(pair.first) && group.runs(pair.second);
                })) {
                const auto refusal = best_.fusion.unmet.find(pair);
                schedule.unmet.push_back(fmt::format(
                    "{} and {} cannot be fused. {}", program_.graph.nodes[pair.first].name,
                    program_.graph.nodes[pair.second].name,
                    refusal != best_.fusion.unmet.end() ? schedule.decisions[refusal->second].reason
                                                        : "No kernel runs one of them."));
            }
        }
        for (const int position : best_.order) {
            schedule.groups.push_back(std::move(best_.fusion.ordered.groups[position]));
        }
        schedule.allocation = std::move(best_.allocation);
        return schedule;
    }

private:
    Attempt attempt() {
        Attempt made{fuseProgram(program_, settings_, overrides_, vetoes_, costs_, job_)};
        loopOrderSeconds_ += made.fusion.loopOrderSeconds;
        effort_ += made.fusion.effort;
        for (const Group& group : made.fusion.ordered.groups) {
            made.footprints.push_back(footprintOf(program_, group));
        }
        made.order = orderForMemory(program_, made.footprints, made.fusion.ordered.predecessors, settings_);
        made.allocation = allocate(program_, made.footprints, made.order, settings_);
        return made;
    }

    /// Two kernels that cannot share their loops can still become one, if the second computes the first's
    /// value again.
    void inlineForForcedPairs() {
        for (const auto& [pair, refusal] : std::map(best_.fusion.unmet)) {
            overrides_.inlined.insert(pair.first);
            if (Attempt other = attempt(); other.fusion.unmet.size() < best_.fusion.unmet.size()) {
                best_ = std::move(other);
            } else {
                overrides_.inlined.erase(pair.first);
            }
        }
    }

    /// Where kernels are long, each attempt is dear, and a large graph gets fewer.
    bool mayTryAgain() const {
        constexpr int64_t effortForEachValue = 24, leastEffort = 20000;
        return best_.allocation.peakBytes > leastBytes &&
               effort_ + best_.fusion.effort <=
                   std::max(leastEffort, effortForEachValue * count(program_.values));
    }

    bool isTooMuch(int64_t added, int64_t base) const {
        return static_cast<double>(added) >
               static_cast<double>(base) * static_cast<double>(settings_.maxPeakIncrease) / 100;
    }

    /// The likeliest that has not been tried.
    std::optional<Parties> nextSuspect() const {
        const auto gains = guessGainsFromUndoing(program_, best_);
        std::optional<Parties> worst;
        int64_t most = 0;
        for (size_t i = 0; i < gains.size() && tried_.size() < mostTries; ++i) {
            const Parties& parties = best_.fusion.merges[i].parties;
            if (gains[i] >= most && isTooMuch(gains[i], best_.allocation.peakBytes - gains[i]) &&
                !contains(tried_, parties)) {
                most = gains[i];
                worst = parties;
            }
        }
        return worst;
    }

    /// A fusion of the value, on its own, that only the attempt has.
    std::optional<Parties> newHomeOf(ValueId value, const Attempt& attempt) const {
        for (const Merge& merge : attempt.fusion.merges) {
            if (contains(merge.members, std::vector{value}) && tried_.size() < mostTries &&
                std::ranges::count(best_.fusion.merges, merge.parties, &Merge::parties) == 0) {
                return merge.parties;
            }
        }
        return std::nullopt;
    }

    /// A value that is kept from one kernel may go to another and do the same harm there, so it is followed.
    void tryUndoing(const Parties& first) {
        const size_t known = vetoes_.size();
        for (std::optional suspect = first; suspect;) {
            tried_.push_back(*suspect);
            vetoes_.push_back({*suspect, {.rule = "max_peak_increase"}});
            Attempt other = attempt();
            const int64_t without = other.allocation.peakBytes;
            if (isTooMuch(best_.allocation.peakBytes - without, without) &&
                other.fusion.unmet.size() <= best_.fusion.unmet.size()) {
                adopt(std::move(other));
                return;
            }
            suspect = mayTryAgain() ? newHomeOf(first[1], other) : std::nullopt;
        }
        vetoes_.resize(known);
    }

    /// The newest vetoes get their reason only now that its figures are known.
    void adopt(Attempt better) {
        const int64_t with = best_.allocation.peakBytes;
        const int64_t without = better.allocation.peakBytes;
        const std::string reason = fmt::format(
            "Fusing would raise the peak from {} to {}, by {:.1f}%, and max_peak_increase is {}%.",
            formatBytes(without), formatBytes(with),
            100 * static_cast<double>(with - without) / static_cast<double>(without),
            settings_.maxPeakIncrease);
        const auto explain = [&](Decision& decision) {
            decision.reason = decision.reason.empty() ? reason : decision.reason;
        };
        std::ranges::for_each(vetoes_, explain, &Veto::decision);
        std::ranges::for_each(better.fusion.decisions, explain);
        best_ = std::move(better);
    }

    /// A kernel that gathers many results, as a long sum does, keeps them all alive until it runs.
    void cutLongChains() {
        for (size_t tries = 0; tries < mostTries && mayTryAgain(); ++tries) {
            const std::vector<ValueId> cuts = findCutsAtPeak(program_, best_);
            if (cuts.empty()) {
                return;
            }
            const std::set<ValueId> earlier = overrides_.cuts;
            overrides_.cuts.insert(cuts.begin(), cuts.end());
            Attempt other = attempt();
            const int64_t without = other.allocation.peakBytes;
            if (!isTooMuch(best_.allocation.peakBytes - without, without) ||
                other.fusion.unmet.size() > best_.fusion.unmet.size()) {
                overrides_.cuts = earlier;
                return;
            }
            best_ = std::move(other);
        }
    }

    void undoCostlyFusions() {
        while (const auto suspect = mayTryAgain() ? nextSuspect() : std::nullopt) {
            tryUndoing(*suspect);
        }
    }

    const Program& program_;
    const Settings& settings_;
    Overrides overrides_;
    const GroupTimes& costs_;
    const Job& job_;
    std::vector<Veto> vetoes_;
    std::vector<Parties> tried_;
    double loopOrderSeconds_ = 0;
    int64_t effort_ = 0; ///< Of all attempts so far.
    Attempt best_;
};

} // namespace

Schedule scheduleProgram(const Program& program, const Settings& settings, Overrides overrides,
                         const GroupTimes& costs, const Job& job) {
    return Scheduler(program, settings, std::move(overrides), costs, job).run();
}

} // namespace fusebench
