#include "core/analysis/step/memory_owners.h"

#include "core/graph/bind.h"
#include "core/plan/memory.h"
#include "core/support/cells.h"

#include <numeric>

namespace fusebench {
namespace {

bool isParameter(const Node& node) {
    return node.kind == NodeKind::Placeholder && !node.modulePath.empty();
}

/// The node that owns the memory. Each result of a library call has its own, and the parts of a split do not.
NodeId storageOf(const Graph& graph, NodeId id) {
    while (graph.nodes[id].isView() && !graph.nodes[id].inputs().empty()) {
        const NodeId source = graph.nodes[id].inputs()[0];
        if (graph.nodes[id].target == "getitem" && !graph.nodes[source].isView()) {
            break;
        }
        id = source;
    }
    return id;
}

class Possessions {
public:
    explicit Possessions(const Account& account) : account_(account) {}

    void addParameters(const DescribedPlan& plan) {
        for (NodeId id = 0; id < count(plan.graph.nodes); ++id) {
            if (const Node& node = plan.graph.nodes[id];
                isParameter(node) && parameters_.insert(node.modulePath).second) {
                add(Owner::Parameters, plan, id, 1);
            }
        }
    }

    void addSaved(const DescribedPlan& forward, const DescribedPlan& backward, int runs) {
        std::set<NodeId> saved;
        for (const Node& taken : backward.graph.nodes) {
            if (taken.kind == NodeKind::Placeholder && forward.ids.contains(taken.name)) {
                saved.insert(storageOf(forward.graph, forward.ids.at(taken.name)));
            }
        }
        for (const NodeId id : saved) {
            if (forward.graph.nodes[id].kind == NodeKind::Call) {
                add(Owner::SavedActivations, forward, id, runs);
            }
        }
    }

    std::vector<Possession> take() {
        std::vector<Possession> all;
        for (auto& entry : byKey_) {
            all.push_back(std::move(entry.second));
        }
        return all;
    }

private:
    void add(Owner owner, const DescribedPlan& plan, NodeId id, int times) {
        const Node& node = plan.graph.nodes[id];
        if (const auto bytes = bytesOf(node, plan.graph.hints)) {
            const Possession blank{owner, account_.folded(plan.modules[id]), node.describeType(),
                                   placeOf(node)};
            Possession& sum = byKey_.emplace(std::tuple(owner, blank.module, blank.shape, blank.place), blank)
                                  .first->second;
            sum.tensors += times;
            sum.bytes += times * *bytes;
        }
    }

    const Account& account_;
    std::set<std::string> parameters_;
    std::map<std::tuple<Owner, std::string, std::string, CodePlace>, Possession> byKey_;
};

/// Those of the latest capture's lowest rank.
std::vector<Possession> optimizerStateIn(const std::vector<ImportedTable>& imported) {
    const auto rankOf = [](const Table& table) { return valueIn<int64_t>(table.at(0, "rank")).value_or(0); };
    const Table* chosen = nullptr;
    for (const auto& [name, file, table] : imported) {
        chosen =
            name == "optimizers" && (chosen == nullptr || rankOf(table) <= rankOf(*chosen)) ? &table : chosen;
    }
    std::vector<Possession> states;
    for (size_t row = 0; chosen != nullptr && row < chosen->rows.size(); ++row) {
        states.push_back({.owner = Owner::OptimizerState,
                          .module = toString(chosen->at(row, "optimizer")),
                          .bytes = valueIn<int64_t>(chosen->at(row, "state_bytes")).value_or(0)});
    }
    return states;
}

/// Parameters are counted once for the whole step, and so have no owner here.
std::optional<Owner> ownerOf(const DescribedPlan& plan, const Buffer& buffer) {
    const Phase phase = plan.report->graph.phase;
    if (buffer.role == Buffer::Role::Input) {
        if (const Node* node = plan.nodeNamed(buffer.name); node != nullptr && isParameter(*node)) {
            return std::nullopt;
        }
        const bool wasSaved = phase == Phase::Backward && !buffer.name.starts_with("primals_") &&
                              !buffer.name.starts_with("tangents_");
        return wasSaved ? Owner::SavedActivations : Owner::Inputs;
    }
    if (buffer.role == Buffer::Role::Output && (phase == Phase::Forward || phase == Phase::Backward)) {
        return phase == Phase::Forward ? Owner::SavedActivations : Owner::Gradients;
    }
    return Owner::Temporaries;
}

/// For each call, by the plan's own buffers.
std::vector<MemoryLevel> levelsOf(const DescribedPlan& described) {
    const Plan& plan = described.plan();
    std::vector<MemoryLevel> levels(plan.calls.size() + 1);
    for (const Buffer& buffer : plan.buffers) {
        if (const auto owner = ownerOf(described, buffer); owner && buffer.firstCall <= buffer.lastCall) {
            levels.at(buffer.firstCall).of(*owner) += buffer.bytes.value_or(0);
            levels.at(buffer.lastCall + 1).of(*owner) -= buffer.bytes.value_or(0);
        }
    }
    levels.pop_back();
    for (size_t call = 1; call < levels.size(); ++call) {
        std::ranges::transform(levels[call].bytes, levels[call - 1].bytes, levels[call].bytes.begin(),
                               std::plus());
    }
    return peakBytes(plan) ? levels : std::vector<MemoryLevel>();
}

/// What one graph leaves behind stays live through the others.
std::vector<MemoryLevel> levelsOf(const std::vector<DescribedPlan>& plans, const Account& account,
                                  MemoryLevel held) {
    std::vector<std::vector<MemoryLevel>> ofPlans(plans.size());
    std::ranges::transform(plans, ofPlans.begin(), [](const DescribedPlan& plan) { return levelsOf(plan); });
    std::vector<MemoryLevel> levels;
    const Item* previous = nullptr;
    for (int position = 0; position < count(account.items); ++position) {
        const Item& item = account.items[position];
        if (!item.plan || item.calls == 0 || ofPlans[*item.plan].empty()) {
            continue;
        }
        if (previous == nullptr || previous->plan != item.plan || previous->call > item.call) {
            if (previous != nullptr) {
                const Owner left =
                    previous->phase == StepPhase::Backward ? Owner::Gradients : Owner::SavedActivations;
                held.of(left) += ofPlans[previous->plan.value()].back().of(left);
            }
            const int64_t taken =
                item.phase == StepPhase::Backward ? ofPlans[*item.plan][0].of(Owner::SavedActivations) : 0;
            held.of(Owner::SavedActivations) = std::max<int64_t>(held.of(Owner::SavedActivations) - taken, 0);
        }
        previous = &item;
        if (item.phase != StepPhase::Optimizer) { // Its inputs are all counted already.
            MemoryLevel& level = levels.emplace_back(MemoryLevel{position});
            std::ranges::transform(held.bytes, ofPlans[*item.plan][item.call.value()].bytes,
                                   level.bytes.begin(), std::plus());
        }
    }
    return levels;
}

} // namespace

int64_t MemoryLevel::total() const {
    return std::accumulate(bytes.begin(), bytes.end(), int64_t{0});
}

const MemoryLevel* MemoryAccount::peak() const {
    return levels.empty() ? nullptr : &*std::ranges::max_element(levels, {}, &MemoryLevel::total);
}

MemoryAccount memoryOf(const std::vector<DescribedPlan>& plans, const Account& account) {
    Possessions possessions(account);
    for (size_t i = 0; i < plans.size(); ++i) {
        const auto runs = static_cast<int>(account.costs.runs[i]);
        if (runs > 0 && plans[i].report->graph.phase != Phase::Backward) {
            possessions.addParameters(plans[i]);
        }
        if (runs > 0 && plans[i].report->graph.phase == Phase::Forward && plans[i].partner) {
            possessions.addSaved(plans[i], plans[*plans[i].partner], runs);
        }
    }
    MemoryAccount memory{possessions.take()};
    append(memory.possessions,
           plans.empty() ? std::vector<Possession>() : optimizerStateIn(*plans[0].report->imported));
    std::ranges::stable_sort(memory.possessions, std::greater(), &Possession::bytes);
    MemoryLevel always;
    for (const Possession& each : memory.possessions) {
        always.of(each.owner) += each.owner == Owner::SavedActivations ? 0 : each.bytes;
    }
    memory.levels = levelsOf(plans, account, always);
    return memory;
}

} // namespace fusebench
