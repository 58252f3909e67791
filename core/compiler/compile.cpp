#include "core/compiler/compile.h"

#include "core/compiler/codegen/names.h"
#include "core/compiler/passes/decode.h"
#include "core/compiler/schedule/scheduler.h"
#include "core/graph/bind.h"
#include "core/plan/memory.h"
#include "core/support/containers.h"
#include "core/support/hash.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <unordered_map>

namespace fusebench {
namespace {

/// Up to four of the ops that a kernel runs: reductions first, and views and casts only if there is nothing
/// else.
std::string describeOps(const Program& program, const Group& group) {
    std::map<int, std::vector<std::string>> byInterest;
    for (const Value& value : program.values) {
        if (value.isNodeResult && std::binary_search(group.nodes.begin(), group.nodes.end(), value.node)) {
            const std::string op = program.graph.nodes[value.node].opName();
            const bool routine =
                value.isView || value.kind == Value::Kind::Constant || op == "convert_element_type";
            addOnce(byInterest[value.kind == Value::Kind::Reduce ? 0 : (routine ? 2 : 1)], toIdentifier(op));
        }
    }
    std::vector<std::string> ops = byInterest[0];
    append(ops, byInterest[1]);
    ops = ops.empty() ? byInterest[2] : ops;
    ops.resize(std::min<size_t>(ops.size(), 4));
    return join(ops, "_");
}

class PlanBuilder {
public:
    PlanBuilder(std::shared_ptr<const Program> program, const Settings& settings)
        : program_(*program), settings_(settings) {
        result_.program = std::move(program);
    }

    Compilation run(Schedule schedule) {
        for (ValueId id = 0; id < count(program_.values); ++id) {
            if (program_[id].kind == Value::Kind::Input) {
                bufferOf(id);
            }
        }
        for (const Group& group : schedule.groups) {
            addStep(group);
        }
        std::vector<BufferId> kept;
        for (const ProgramOutput& output : program_.outputs) {
            if (output.value) {
                kept.push_back(bufferOf(*output.value));
                Buffer& buffer = result_.plan.buffers[kept.back()];
                buffer.role = buffer.role == Buffer::Role::Input ? buffer.role : Buffer::Role::Output;
            }
        }
        for (ValueId id = 0; id < count(program_.values); ++id) {
            if (program_[id].kind == Value::Kind::Mutation) {
                kept.push_back(bufferOf(id));
            }
        }
        assignLifetimes(result_.plan, kept);
        result_.plan.decisions = std::move(schedule.decisions);
        linkDecisions();
        return std::move(result_);
    }

private:
    BufferId bufferOf(ValueId id) {
        const ValueId storage = program_[id].storage;
        const auto [entry, isNew] = buffers_.emplace(storage, count(result_.plan.buffers));
        if (isNew) {
            const Value& owner = program_[storage];
            result_.plan.buffers.push_back(
                {.name = program_.nameOf(storage),
                 .role = owner.kind == Value::Kind::Input ? Buffer::Role::Input : Buffer::Role::Intermediate,
                 .bytes = owner.hasType ? std::optional(program_.storageBytes(storage)) : std::nullopt});
        }
        return entry->second;
    }

    void linkDecisions() {
        Plan& plan = result_.plan;
        std::unordered_map<std::string, int> steps; // As Plan::stepOfNode() has it, for all nodes at once.
        for (int step = 0; step < count(plan.steps); ++step) {
            for (const std::string& node : plan.steps[step].nodes) {
                steps.emplace(node, step);
            }
            for (const BufferId buffer : plan.steps[step].writes) {
                steps[plan.buffers[buffer].name] = step;
            }
        }
        const auto stepOf = [&](const std::string& node) {
            return steps.contains(node) ? std::optional(steps.at(node)) : std::nullopt;
        };
        for (Decision& decision : plan.decisions) {
            decision.secondStep = stepOf(decision.second);
            decision.firstStep = decision.rule == "inlined" ? decision.secondStep : stepOf(decision.first);
            decision.setting = decision.rule.starts_with("max_") || decision.basis == Decision::Class::Forced
                                   ? decision.rule
                                   : "";
            decision.setting = decision.rule == "too_few_rows" ? "split_min_elements" : decision.setting;
        }
    }

    void addTransfer(Step& step, ValueId id, bool isWrite, std::optional<int64_t> bytes,
                     const std::string& index = "") {
        const Value& value = program_[id];
        for (Transfer& known : step.transfers) {
            if (known.buffer == bufferOf(id) && known.isWrite == isWrite && known.bytes && bytes) {
                known.bytes = std::min(*known.bytes + *bytes, program_.storageBytes(value.storage));
                return;
            }
        }
        step.transfers.push_back({bufferOf(id), isWrite, value.hasType ? bytes : std::nullopt,
                                  program_.nameOf(value.storage), index});
    }

    void addStep(const Group& group) {
        Step step;
        for (const NodeId node : group.nodes) {
            step.nodes.push_back(program_.graph.nodes[node].name);
        }
        for (const ValueId read : group.reads) {
            addOnce(step.reads, bufferOf(read));
        }
        result_.signatures.push_back(group.nest ? signatureOf(program_, *group.nest) : Signature());
        if (group.nest) {
            step.kernel = kernelFor(group, *group.nest, result_.signatures.back());
            step.name = result_.plan.kernels[*step.kernel].name;
            for (const Access& access : accessesOf(program_, *group.nest)) {
                addTransfer(step, access.value, access.isStore, access.bytes,
                            access.address.toString() + " over " + formatList(group.nest->axes));
            }
            for (const Store& store : group.nest->stores) {
                addOnce(step.writes, bufferOf(store.value));
            }
        } else {
            const Value& call = program_[group.members[0]];
            step.name = program_.graph.nodes[call.node].target;
            step.note = call.note;
            for (const ValueId read : group.reads) {
                addTransfer(step, read, false, program_[read].bytes());
            }
            for (const ValueId member : group.members) {
                if (program_[member].bytes() > 0 || !program_[member].hasType) {
                    step.writes.push_back(bufferOf(member));
                    addTransfer(step, member, true, program_[member].bytes());
                }
            }
        }
        result_.plan.steps.push_back(std::move(step));
    }

    /// Steps that do the same, as those of repeated layers do, share one kernel.
    int kernelFor(const Group& group, const LoopNest& nest, const Signature& signature) {
        const NestShape shape = shapeOf(program_, nest);
        const Strategy strategy = chooseStrategy(program_, nest, shape, settings_);
        const std::string identity =
            sha256(nameOf(strategy.kind) + "\n" + canonicalText(program_, nest, signature));
        const auto [entry, isNew] = kernels_.emplace(identity, count(result_.kernels));
        if (isNew) {
            const std::string name = fmt::format("fused_{}_{}", describeOps(program_, group), entry->second);
            result_.kernels.push_back(std::make_shared<const KernelSpec>(
                KernelSpec{result_.program, name, nest, shape, signature, strategy}));
            result_.plan.kernels.push_back({name, nameOf(strategy.kind), identity, shape.describe(),
                                            strategy.kind == KernelKind::Split ? 2 : 1,
                                            bytesMoved(program_, nest)});
        }
        return entry->second;
    }

    const Program& program_;
    const Settings& settings_;
    Compilation result_;
    std::map<ValueId, BufferId> buffers_;
    std::map<std::string, int> kernels_;
};

} // namespace

Compilation compile(const Graph& graph, const PlanInputs& inputs) {
    const Settings settings = Settings::parse(inputs.settings);
    const auto program = std::make_shared<const Program>(decode(bindSizes(graph, inputs.bindings)));
    Compilation compilation = PlanBuilder(program, settings).run(scheduleProgram(*program, settings));
    compilation.plan.inputs = inputs;
    return compilation;
}

std::string generatorVersion() {
    return std::string(resource("generator_version"));
}

} // namespace fusebench
