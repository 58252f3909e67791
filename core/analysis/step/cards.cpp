#include "core/analysis/step/cards.h"

#include "core/analysis/step/step_lanes.h"
#include "core/plan/traffic.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// Repeated layers share a group wherever they run. Other modules get a new one each time that they come up.
class Grouper {
public:
    Grouper(const Account& account, Cards& result)
        : account_(account), trunk_(trunkOf(account)), result_(result) {}

    /// The call's group, and the rest of its module.
    std::pair<int, std::string> place(const std::string& module) {
        const auto levels = levelsBelow(trunk_, account_.folded(module));
        const std::string title = levels.empty() ? "no module" : levels[0];
        const bool repeats = title.ends_with('*');
        if (repeats ? !ofLayers_.contains(title) : title != latest_ || result_.groups.empty()) {
            ofLayers_[title] = count(result_.groups);
            result_.groups.push_back({title});
        }
        latest_ = title;
        const int group = ofLayers_.at(title);
        if (repeats) {
            layers_[group].insert(levelsBelow(trunk_, module)[0]);
            result_.groups[group].title =
                fmt::format("{} ×{}", title.substr(0, title.rfind('.')), layers_[group].size());
        }
        return {group, levels.empty() ? "" : join(std::span(levels).subspan(1), ".")};
    }

private:
    const Account& account_;
    std::string trunk_;
    Cards& result_;
    std::string latest_;
    std::map<std::string, int> ofLayers_;
    std::map<int, std::set<std::string>> layers_;
};

void connect(const Plan& plan, Cards& result) {
    std::vector<std::optional<int>> writers(plan.buffers.size());
    for (int call = 0; call < count(plan.calls); ++call) {
        const int card = result.ofCalls[call];
        for (const BufferId buffer : plan.calls[call].reads) {
            if (const auto from = writers[buffer]; from && from != card) {
                result.cards[card].inputs.insert(*from);
                result.cards[*from].outputs.insert(card);
            }
        }
        for (const BufferId buffer : plan.calls[call].writes) {
            writers[buffer] = card;
        }
    }
    for (const MissedFusion& missed : Traffic(plan).missedFusions()) {
        result.cards[result.ofCalls[missed.second]].refusals.try_emplace(result.ofCalls[missed.first],
                                                                         missed.first, missed.second);
    }
}

} // namespace

Cards cardsOf(const DescribedPlan& plan, int position, const Account& account) {
    Cards result;
    Grouper grouper(account, result);
    std::map<std::tuple<std::string, std::string, std::string>, int> seen; // Within one layer.
    std::map<std::tuple<int, std::string, std::string, std::string, int>, int> known;
    for (int call = 0; call < count(plan.calls); ++call) {
        const CallFacts& facts = plan.calls[call];
        const auto [group, module] = grouper.place(facts.module);
        const int nth = seen[{facts.module, facts.title, facts.arithmetic.shape}]++;
        const auto [entry, isNew] = known.emplace(
            std::tuple(group, module, facts.title, facts.arithmetic.shape, nth), count(result.cards));
        if (isNew) {
            result.cards.push_back({facts.title, module, !plan.plan().calls[call].kernel});
            result.groups[group].cards.push_back(entry->second);
        }
        Card& card = result.cards[entry->second];
        card.calls.push_back(call);
        if (const auto cost = account.costs.ofCalls[position][call]) {
            const double inStep = *cost * std::max(account.costs.runs[position], 1.0);
            card.cost = card.cost.value_or(0) + inStep;
            result.groups[group].cost += inStep;
        }
        result.ofCalls.push_back(entry->second);
    }
    connect(plan.plan(), result);
    return result;
}

} // namespace fusebench
