// An imported plan's fusions and refusals.
#include "core/inductor/footprint.h"
#include "core/inductor/fusion_rules.h"
#include "core/inductor/imported_plan.h"
#include "core/inductor/scheduler_nodes.h"
#include "core/plan/verdicts.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

class Decider {
public:
    Decider(const Evidence& evidence, Plan& plan)
        : evidence_(evidence), plan_(plan), traffic_(plan), groups_(finalGroups(evidence)),
          names_(plan.calls.size()) {
        for (size_t group = 0; group < groups_.size(); ++group) {
            for (const std::string& member : groups_[group]) {
                groupOf_[member] = group;
            }
        }
        for (const SchedulerNode& node : plan.schedulerNodes) {
            callOf_[node.name] = node.call;
            if (node.call) {
                names_[*node.call].push_back(node.name);
            }
        }
        const SchedulerIr* unfused = evidence.irBefore ? &*evidence.irBefore : evidence.ir();
        for (size_t i = 0; unfused != nullptr && i < unfused->nodes.size(); ++i) {
            nodes_[unfused->nodes[i].name] = &unfused->nodes[i];
        }
    }

    void run() {
        if (evidence_.log) {
            for (const FusionLogEntry& entry : evidence_.log->entries) {
                addLogged(entry);
            }
        } else if (evidence_.irAfter) {
            std::for_each(groups_.begin(), groups_.end(),
                          [this](const auto& group) { addDerivedFusions(group); });
        }
        for (const MissedFusion& missed : traffic_.missedFusions()) {
            if (!refused_.contains({missed.first, missed.second})) {
                Decision& decision =
                    plan_.decisions.emplace_back(deriveRefusal(plan_, traffic_, missed.first, missed.second));
                decision.first =
                    names_[missed.first].empty() ? decision.first : join(names_[missed.first], "_");
                decision.second =
                    names_[missed.second].empty() ? decision.second : join(names_[missed.second], "_");
            }
        }
    }

private:
    std::string partyOf(const std::vector<std::string>& buffers) const {
        std::vector<std::string> makers;
        for (const std::string& buffer : buffers) {
            addOnce(makers, makerOf(evidence_, buffer));
        }
        return join(makers, "_");
    }

    void addLogged(const FusionLogEntry& entry) {
        const bool namesBuffers = entry.first.empty() && entry.benchmark;
        Decision decision{.first = namesBuffers ? partyOf(entry.benchmark->firstBuffers) : entry.first,
                          .second = namesBuffers ? partyOf(entry.benchmark->secondBuffers) : entry.second,
                          .verdict = entry.fused ? Decision::Verdict::Accepted : Decision::Verdict::Refused,
                          .rule = "shared_data",
                          .round = entry.round,
                          .logged = entry.reason};
        const auto first = membersOf(decision.first);
        const auto second = membersOf(decision.second);
        decision.firstCall = callOf_[first.at(0)];
        decision.secondCall = callOf_[second.at(0)];
        if (entry.reason.empty()) {
            decision.logged = fmt::format("fusing {} with {}", entry.first, entry.second);
            decision.reason = decision.logged + ". They share data, and no rule forbade it.";
            plan_.decisions.push_back(std::move(decision));
            return;
        }
        std::string indices = ruleFor(entry.reason).showsIndices ? indicesOf(first, second) : "";
        if (decision.firstCall && decision.secondCall && decision.firstCall != decision.secondCall) {
            const auto [early, late] = std::minmax(*decision.firstCall, *decision.secondCall);
            decision.bytesSaved = traffic_.bytesSaved(early, late);
            indices = ruleFor(entry.reason).showsIndices && nodes_.empty()
                          ? describeIndices(traffic_, early, late)
                          : indices;
            refused_.emplace(early, late);
        }
        // Inductor names a mismatch only while its table of mismatches is switched on.
        std::string_view cause = entry.reason == "no shared data" && !indices.empty()
                                     ? "indexing mismatch"
                                     : std::string_view(entry.reason);
        if (entry.reason.starts_with("no shared data") && readDisjointSlices(first, second)) {
            cause = "disjoint slices";
        }
        const FusionRule& rule = ruleFor(cause);
        decision.rule = rule.name;
        decision.basis = rule.basis;
        decision.setting = rule.setting;
        decision.overturned = !entry.fused && groupOf_.contains(first[0]) && groupOf_.contains(second[0]) &&
                              groupOf_.at(first[0]) == groupOf_.at(second[0]);
        decision.reason = fmt::format("{}{} {}{}{}{}", entry.reason, entry.reason.ends_with('.') ? "" : ".",
                                      rule.sentence, indices.empty() ? "" : " ", indices,
                                      decision.overturned ? " They were fused later." : "");
        plan_.decisions.push_back(std::move(decision));
    }

    std::vector<const IrDependency*> dependenciesOf(const std::vector<std::string>& members,
                                                    bool writes) const {
        std::vector<const IrDependency*> all;
        for (const std::string& member : members) {
            if (const auto node = nodes_.find(member); node != nodes_.end()) {
                for (const IrDependency& each : writes ? node->second->writes : node->second->reads) {
                    all.push_back(&each);
                }
            }
        }
        return all;
    }

    /// Whether they have buffers in common, but no element of those.
    bool readDisjointSlices(const std::vector<std::string>& first,
                            const std::vector<std::string>& second) const {
        const auto footprintOf = [](const IrDependency* of) {
            return parseFootprint(of->index + " over " + of->ranges);
        };
        std::vector<const IrDependency*> touched = dependenciesOf(first, false);
        append(touched, dependenciesOf(first, true));
        bool meet = false;
        for (const IrDependency* read : dependenciesOf(second, false)) {
            for (const IrDependency* other : touched) {
                if (read->buffer != other->buffer) {
                    continue;
                }
                const auto a = footprintOf(read);
                const auto b = footprintOf(other);
                if (!a || !b || !areDisjoint(*a, *b)) {
                    return false;
                }
                meet = true;
            }
        }
        return meet;
    }

    /// The first buffer that both touch at different indices; one that the first writes, if there is any.
    std::string indicesOf(const std::vector<std::string>& first,
                          const std::vector<std::string>& second) const {
        for (const bool writes : {true, false}) {
            for (const IrDependency* a : dependenciesOf(first, writes)) {
                for (const IrDependency* b : dependenciesOf(second, false)) {
                    if (a->buffer == b->buffer && !a->index.empty() && !b->index.empty() &&
                        (a->index != b->index || a->ranges != b->ranges)) {
                        return fmt::format("{} is {} at [{} over {}] and read at [{} over {}].", a->buffer,
                                           writes ? "written" : "read", a->index, a->ranges, b->index,
                                           b->ranges);
                    }
                }
            }
        }
        return {};
    }

    void addDerivedFusions(const std::vector<std::string>& group) {
        for (size_t i = 1; i < group.size(); ++i) {
            plan_.decisions.push_back({.first = join(std::span(group).first(i), "_"),
                                       .second = group[i],
                                       .verdict = Decision::Verdict::Accepted,
                                       .rule = "shared_data",
                                       .reason = "Derived: they are in one node of the IR after fusion.",
                                       .derived = true,
                                       .firstCall = callOf_[group[0]],
                                       .secondCall = callOf_[group[i]]});
        }
    }

    const Evidence& evidence_;
    Plan& plan_;
    const Traffic traffic_;
    const std::vector<std::vector<std::string>> groups_;
    std::vector<std::vector<std::string>> names_; ///< Of each call's scheduler nodes.
    std::map<std::string, size_t> groupOf_;
    std::map<std::string, std::optional<int>> callOf_;
    std::map<std::string, const IrNode*> nodes_;
    std::set<std::pair<int, int>> refused_;
};

} // namespace

void addFusionDecisions(const Evidence& evidence, Plan& plan) {
    Decider(evidence, plan).run();
}

} // namespace fusebench
