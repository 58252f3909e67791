#include "core/compiler/plan_builder.h"

#include "core/compiler/codegen/library_matmul.h"
#include "core/compiler/codegen/names.h"
#include "core/plan/memory.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <unordered_map>

namespace fusebench {
namespace {

using Kind = Value::Kind;

std::vector<Node::Origin> originsOf(const Node& node) {
    return node.origins.empty() ? std::vector{Node::Origin{node.name, node.target}} : node.origins;
}

/// After the ops of its origins: up to four that compute, the weightiest first, and then up to two views.
std::string describeOrigins(const Program& program, const Group& group) {
    std::array<std::vector<std::string>, 4> byInterest;
    for (const NodeId id : group.nodes) {
        const bool isWeighty = std::ranges::any_of(group.members, [&](ValueId member) {
            return program[member].node == id &&
                   contains(std::array{Kind::Reduce, Kind::Scan, Kind::Scatter, Kind::Matmul},
                            program[member].kind);
        });
        for (const Node::Origin& origin : originsOf(program.graph.nodes[id])) {
            const Node node{.target = origin.target};
            const bool isRoutine =
                contains(std::array{"convert_element_type", "full", "scalar_tensor", "iota"}, node.opName());
            if (node.target != "getitem") {
                addOnce(byInterest.at(node.isView() ? 3 : (isWeighty ? 0 : (isRoutine ? 2 : 1))),
                        toIdentifier(node.opName()));
            }
        }
    }
    std::vector<std::string> ops = byInterest[0];
    append(ops, byInterest[1]);
    ops = ops.empty() ? byInterest[2] : ops;
    ops.resize(std::min<size_t>(ops.size(), 4));
    ops.insert(ops.end(), byInterest[3].begin(), byInterest[3].begin() + std::min(count(byInterest[3]), 2));
    return join(ops, "_");
}

std::string describeShape(const KernelSpec& kernel) {
    if (const Sizes& axes = kernel.nest.axes; kernel.strategy.kind == KernelKind::Template || kernel.matmul) {
        return fmt::format("{}{} x {} by {} x {}",
                           axes[batchAxis] > 1 ? fmt::format("{} of ", axes[batchAxis]) : "", axes[rowAxis],
                           axes[sumAxis], axes[sumAxis], axes[columnAxis]);
    }
    const std::string parts = kernel.parts.empty() ? "" : " in " + counted(count(kernel.parts), "part");
    return kernel.shape.describe() + parts + (kernel.prologue ? ", after a prologue" : "");
}

class PlanBuilder {
public:
    PlanBuilder(const Settings& settings, Compilation& result)
        : program_(*result.program), settings_(settings), result_(result), plan_(result.plan) {}

    void run(Schedule schedule) {
        result_.homes = std::move(schedule.allocation.homes);
        result_.unmet = std::move(schedule.unmet);
        result_.loopOrderSeconds = schedule.loopOrderSeconds;
        for (ValueId id = 0; id < count(program_.values); ++id) {
            if (program_[id].kind == Kind::Input) {
                bufferOf(id);
            }
        }
        for (size_t call = 0; call < schedule.groups.size(); ++call) {
            addCall(schedule.groups[call], schedule.allocation.overwrites[call]);
        }
        std::vector<BufferId> kept;
        const auto isKept = keptStorages(program_);
        for (ValueId storage = 0; storage < count(isKept); ++storage) {
            if (isKept[storage]) {
                kept.push_back(bufferOf(storage));
                Buffer& buffer = plan_.buffers[kept.back()];
                buffer.role = buffer.role == Buffer::Role::Input ? buffer.role : Buffer::Role::Output;
            }
        }
        assignLifetimes(plan_, kept);
        plan_.decisions.insert(plan_.decisions.end(), std::move_iterator(schedule.decisions.begin()),
                               std::move_iterator(schedule.decisions.end()));
        linkDecisions();
        append(plan_.decisions, schedule.allocation.decisions);
    }

private:
    BufferId bufferOf(ValueId id) {
        const ValueId storage = result_.homes[program_[id].storage];
        const auto [entry, isNew] = buffers_.emplace(storage, count(plan_.buffers));
        if (isNew) {
            const Value& owner = program_[storage];
            // What lies before an input is not the graph's to count.
            const int64_t skipped = program_.sharedInputBytes.contains(storage)
                                        ? 0
                                        : owner.layout.offset * elementBytes(owner.dtype());
            plan_.buffers.push_back(
                {.name = program_.nameOf(storage),
                 .role = owner.kind == Kind::Input ? Buffer::Role::Input : Buffer::Role::Intermediate,
                 .bytes = owner.hasType
                              ? std::optional(std::max<int64_t>(program_.storageBytes(storage) - skipped, 0))
                              : std::nullopt});
        }
        return entry->second;
    }

    void linkDecisions() {
        std::unordered_map<std::string, int> calls; // As Plan::callOfNode() has it, for all nodes at once.
        for (int call = 0; call < count(plan_.calls); ++call) {
            for (const std::string& node : plan_.calls[call].nodes) {
                calls.emplace(node, call);
            }
            for (const Transfer& transfer : plan_.calls[call].transfers) {
                if (transfer.isWrite) {
                    calls[transfer.name] = call;
                }
            }
        }
        const auto callOf = [&](const std::string& node) {
            const auto found = calls.find(node);
            return found != calls.end() ? std::optional(found->second) : std::nullopt;
        };
        for (Decision& decision : plan_.decisions) {
            decision.secondCall =
                callOf(decision.kind == Decision::Kind::Reinplace ? decision.first : decision.second);
            decision.firstCall = decision.rule == "inlined" ? decision.secondCall : callOf(decision.first);
            if (decision.rule.starts_with("max_") ||
                contains(std::array{"fusion", "inlining", "loop_order", "mixed_reductions", "force_template",
                                    "tune_library"},
                         decision.rule)) {
                decision.setting = decision.rule;
            }
            decision.setting = decision.rule == "too_few_rows" ? "split_min_elements" : decision.setting;
        }
    }

    void addTransfer(Call& call, ValueId id, bool isWrite, std::optional<int64_t> bytes,
                     const std::string& index = "") {
        const Value& value = program_[id];
        const BufferId buffer = bufferOf(id);
        addOnce(isWrite ? call.writes : call.reads, buffer);
        for (Transfer& known : call.transfers) {
            if (known.buffer == buffer && known.isWrite == isWrite && known.bytes && bytes) {
                known.bytes = std::min(*known.bytes + *bytes, program_.storageBytes(value.storage));
                return;
            }
        }
        call.transfers.push_back(
            {buffer, isWrite, value.hasType ? bytes : std::nullopt, program_.nameOf(id), index});
    }

    void addCall(const Group& group, const Overwrites& overwrites) {
        Call call;
        const NodeId library = group.isLibrary() ? program_[group.members[0]].node : -1;
        std::vector<NodeId> nodes = group.nodes;
        std::ranges::stable_partition(nodes, [&](NodeId node) { return node == library; });
        for (const NodeId id : nodes) {
            const Node& node = program_.graph.nodes[id];
            for (const Node::Origin& origin : originsOf(node)) {
                call.nodes.insert(call.nodes.end(),
                                  !node.origins.empty() && contains(call.nodes, origin.name) ? 0 : 1,
                                  origin.name);
            }
            if (!node.isView()) {
                addOnce(call.ops, node.target);
            }
        }
        for (const ValueId read : group.reads) {
            addOnce(call.reads, bufferOf(read));
        }
        Work& work = result_.calls.emplace_back(workOf(result_.program, group, overwrites, settings_));
        group.isLibrary() ? describeLibraryCall(group, call) : describeKernel(group, work, call);
        plan_.calls.push_back(std::move(call));
    }

    void describeLibraryCall(const Group& group, Call& call) {
        const Value& value = program_[group.members[0]];
        call.name = program_.graph.nodes[value.node].target;
        call.note = value.note;
        for (const ValueId operand : value.operands) {
            addTransfer(call, program_.baseOf(operand), false,
                        std::min(program_[operand].bytes(), program_[program_.baseOf(operand)].bytes()));
        }
        for (const ValueId member : group.members) {
            if (program_[member].bytes() > 0 || !program_[member].hasType) {
                addTransfer(call, member, true, program_[member].bytes());
            }
        }
        if (value.unusedBytes > 0) {
            const std::string name = program_.nameOf(group.members[0]) + " (unused)";
            call.writes.push_back(count(plan_.buffers));
            call.transfers.push_back({call.writes.back(), true, value.unusedBytes, name});
            plan_.buffers.push_back({.name = name, .bytes = value.unusedBytes});
        }
    }

    /// Calls that do the same, as those of repeated layers do, share one kernel.
    void describeKernel(const Group& group, Work& work, Call& call) {
        const auto [entry, isNew] = kernels_.emplace(work.identity, count(result_.kernels));
        int64_t bytes = 0;
        for (const LoopNest& nest : group.nests) {
            bytes += isNew ? bytesMoved(program_, nest) : 0;
            for (const Access& access : accessesOf(program_, nest)) {
                addTransfer(call, access.value, access.isStore, access.bytes,
                            access.address.toString() + " over " + formatList(nest.axes));
            }
        }
        if (isNew) {
            KernelSpec spec = *work.kernel;
            spec.name = fmt::format("fused_{}_{}", describeOrigins(program_, group), entry->second);
            plan_.kernels.push_back({spec.name, nameOf(spec.strategy.kind), work.identity,
                                     describeShape(spec), spec.hasSecondLaunch() ? 2 : 1, bytes});
            result_.kernels.push_back(std::make_shared<const KernelSpec>(std::move(spec)));
        }
        work.kernel = result_.kernels[entry->second];
        call.kernel = entry->second;
        call.name = work.kernel->name;
    }

    const Program& program_;
    const Settings& settings_;
    Compilation& result_;
    Plan& plan_;
    std::map<ValueId, BufferId> buffers_;
    std::map<std::string, int> kernels_;
};

} // namespace

Work workOf(const std::shared_ptr<const Program>& program, const Group& group, const Overwrites& overwrites,
            const Settings& settings) {
    if (!group.isLibrary()) {
        KernelSpec spec = makeKernelSpec(program, group, overwrites, settings);
        const auto kernel = std::make_shared<const KernelSpec>(
            group.callsLibrary ? asLibraryKernel(std::move(spec), group.members[0]) : std::move(spec));
        return {program, kernel, std::nullopt, kernel->identity, kernel->signature};
    }
    const ValueId call = group.members[0];
    return (*program)[call].kind == Kind::Matmul
               ? Work{program, nullptr, call, matmulIdentity(*program, call), matmulSignature(*program, call)}
               : Work{.call = call};
}

void buildPlan(Schedule schedule, const Settings& settings, Compilation& compilation) {
    PlanBuilder(settings, compilation).run(std::move(schedule));
}

} // namespace fusebench
