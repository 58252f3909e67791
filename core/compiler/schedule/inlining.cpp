#include "core/compiler/schedule/inlining.h"

#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Kind = Value::Kind;

/// Who reads a value, looking through views and through the steps within one FX node.
struct Users {
    std::map<NodeId, double> shares; ///< The part of the value that each FX node reads.

    double reads() const {
        double total = 0;
        for (const auto& entry : shares) {
            total += entry.second;
        }
        return total;
    }
};

/// What computing a value where it is used costs.
struct Cost {
    int64_t ops = 0;
    std::map<ValueId, int64_t> loads; ///< The bytes read of each stored value.

    int64_t loadedBytes() const {
        int64_t total = 0;
        for (const auto& entry : loads) {
            total += entry.second;
        }
        return total;
    }
};

class Inliner {
public:
    Inliner(const Program& program, const Settings& settings)
        : program_(program), settings_(settings), needed_(program.values.size()),
          users_(program.values.size()), costs_(program.values.size()) {
        result_.stored.resize(program.values.size());
        result_.pinned.resize(program.values.size());
    }

    Inlining run() {
        for (const ProgramOutput& output : program_.outputs) {
            if (output.value) {
                needed_[*output.value] = true;
                result_.pinned[program_.baseOf(*output.value)] = true;
            }
        }
        for (ValueId id = count(program_.values) - 1; id >= 0; --id) {
            noteUses(id);
        }
        for (ValueId id = 0; id < count(program_.values); ++id) {
            if (needed_[id] && !result_.stored[id]) {
                decide(id);
            }
        }
        return std::move(result_);
    }

private:
    /// Runs backwards, so a value's users are all known when its turn comes.
    void noteUses(ValueId id) {
        const Value& value = program_[id];
        const bool isExternal =
            value.kind == Kind::Library || value.kind == Kind::LibraryResult || value.kind == Kind::Input;
        result_.pinned[id] = result_.pinned[id] || value.kind == Kind::Mutation;
        needed_[id] = needed_[id] || isExternal || result_.pinned[id];
        if (!needed_[id]) {
            return;
        }
        result_.stored[id] =
            result_.stored[id] || isExternal || result_.pinned[id] || value.kind == Kind::Reduce;
        for (const ValueId operand : value.operands) {
            needed_[operand] = true;
            if (isExternal || value.kind == Kind::Mutation) {
                result_.stored[program_.baseOf(operand)] = true;
            } else if (!value.isView) {
                users_[operand].shares[value.node] = 1;
            } else {
                const auto part =
                    static_cast<double>(value.layout.elements()) /
                    static_cast<double>(std::max<int64_t>(program_[operand].layout.elements(), 1));
                for (const auto& [node, share] : users_[id].shares) {
                    double& total = users_[operand].shares[node];
                    total = std::min(1.0, total + share * std::min(part, 1.0));
                }
            }
        }
    }

    Cost costOf(const Value& value) const {
        Cost cost{value.isView || value.kind == Kind::Constant ? 0 : 1, {}};
        std::vector<ValueId> operands = value.operands;
        sortUnique(operands);
        for (const ValueId operand : operands) {
            const Cost part =
                result_.stored[operand] ? Cost{0, {{operand, program_[operand].bytes()}}} : costs_[operand];
            cost.ops += part.ops;
            for (const auto& [load, bytes] : part.loads) {
                const int64_t reachable = value.layout.elements() * elementBytes(program_[load].dtype());
                cost.loads[load] = std::max(cost.loads[load], std::min(bytes, reachable));
            }
        }
        return cost;
    }

    void decide(ValueId id) {
        const Value& value = program_[id];
        costs_[id] = costOf(value);
        if (value.isView || !value.isNodeResult || value.kind == Kind::Constant) {
            return;
        }
        const Decision decision = judge(id);
        result_.stored[id] = decision.verdict == Decision::Verdict::Refused;
        for (const auto& entry : users_[id].shares) {
            result_.decisions.push_back(decision);
            result_.decisions.back().first = program_.nameOf(id);
            result_.decisions.back().second = program_.graph.nodes[entry.first].name;
        }
    }

    Decision judge(ValueId id) const {
        const std::string& name = program_.nameOf(id);
        const int64_t users = count(users_[id].shares);
        const double reads = std::max(users_[id].reads(), 1.0);
        const auto loaded = static_cast<double>(costs_[id].loadedBytes());
        const auto recomputing = static_cast<int64_t>(reads * loaded);
        const auto storing =
            static_cast<int64_t>(loaded + (reads + 1) * static_cast<double>(program_[id].bytes()));
        const std::optional<int64_t> saving = (storing - recomputing) / std::max<int64_t>(users, 1);
        const auto refuse = [&](Decision::Class basis, const char* rule, std::string reason) {
            return Decision{.basis = basis, .rule = rule, .reason = std::move(reason), .bytesSaved = saving};
        };
        if (!settings_.inlining) {
            return refuse(Decision::Class::Forced, "inlining", "Inlining is switched off.");
        }
        if (costs_[id].ops > settings_.maxInlineOps) {
            return refuse(Decision::Class::Heuristic, "max_inline_ops",
                          fmt::format("Not inlined: {} takes {} operations, and max_inline_ops is {}.", name,
                                      costs_[id].ops, settings_.maxInlineOps));
        }
        const std::string comparison =
            fmt::format("computing {} for each of its {} moves {}, and storing it {}.", name,
                        counted(users, "user"), formatBytes(recomputing), formatBytes(storing));
        if (recomputing > storing) {
            return refuse(Decision::Class::Heuristic, "recompute_cost", "Not inlined: " + comparison);
        }
        return {.verdict = Decision::Verdict::Accepted,
                .rule = "inlined",
                .reason = users > 1
                              ? "Inlined: " + comparison
                              : fmt::format("Inlined: {} is computed where its only user needs it.", name),
                .bytesSaved = saving};
    }

    const Program& program_;
    const Settings& settings_;
    std::vector<bool> needed_;
    std::vector<Users> users_;
    std::vector<Cost> costs_;
    Inlining result_;
};

} // namespace

Inlining decideInlining(const Program& program, const Settings& settings) {
    return Inliner(program, settings).run();
}

} // namespace fusebench
