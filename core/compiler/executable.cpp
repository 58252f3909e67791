#include "core/compiler/executable.h"

#include "core/compiler/passes/recipes.h"
#include "core/compiler/passes/tensors.h"
#include "core/compiler/reference/naive_kernels.h"
#include "core/compiler/schedule/group_graph.h"
#include "core/compiler/schedule/inlining.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

TuningSpace spaceFor(const KernelSpec& kernel, const Target& target) {
    return target.isCpu() ? cpuSpace(kernel) : cudaSpace(kernel);
}

Routine generate(const KernelSpec& kernel, const Target& target, const Config& config) {
    return target.isCpu() ? generateCpu(kernel, config) : generateCuda(kernel, config);
}

/// Appends a kernel's routine. `buffers` are those of its parameters in `whole`.
void appendRoutine(Routine& whole, const Routine& part, std::vector<int> buffers, int faultFlag) {
    buffers.push_back(faultFlag);
    for (const int64_t bytes : part.temporaryBytes) {
        buffers.push_back(faultFlag + 1 + count(whole.temporaryBytes));
        whole.temporaryBytes.push_back(bytes);
    }
    for (Launch launch : part.launches) {
        launch.module = addOnce(whole.modules, part.modules.at(launch.module));
        for (int& argument : launch.arguments) {
            argument = buffers.at(argument);
        }
        whole.launches.push_back(std::move(launch));
    }
}

Argument argumentFor(const Program& program, const std::vector<Recipe>& recipes, ValueId storage,
                     bool isWritten) {
    const bool isInput = program[storage].kind == Value::Kind::Input;
    const auto use =
        !isWritten ? Argument::Use::Read : (isInput ? Argument::Use::Mutated : Argument::Use::Written);
    return {program.nameOf(storage),
            program[storage].dtype(),
            program.storageBytes(storage),
            use,
            recipes[storage],
            std::nullopt};
}

} // namespace

Tunable tunableKernel(const Compilation& compilation, int kernel, const Target& target, std::uint64_t seed) {
    const auto spec = compilation.kernels.at(kernel);
    const Program& program = *compilation.program;
    std::vector<ValueId> storages;
    std::vector<int> buffers;
    std::set<ValueId> written;
    for (const Parameter& parameter : spec->signature.parameters) {
        buffers.push_back(addOnce(storages, program[parameter.value].storage));
        if (parameter.isWritten) {
            written.insert(program[parameter.value].storage);
        }
    }
    Workload workload{.seed = seed};
    const auto recipes = chooseRecipes(program);
    for (const ValueId storage : storages) {
        workload.arguments.push_back(argumentFor(program, recipes, storage, written.contains(storage)));
    }
    workload.reference = referenceRoutine(program, {spec->nest}, workload, storages);

    const auto candidate = [spec, target, buffers, flag = workload.faultFlag()](const Config& config) {
        Routine routine;
        appendRoutine(routine, generate(*spec, target, config), buffers, flag);
        return routine;
    };
    auto [space, start, others] = spaceFor(*spec, target);
    return {spec->name, compilation.plan.kernels[kernel].identity, space, start, others, std::move(workload),
            candidate};
}

Config defaultConfig(const Compilation& compilation, int kernel, const Target& target) {
    return spaceFor(*compilation.kernels.at(kernel), target).start;
}

Routine kernelRoutine(const Compilation& compilation, int kernel, const Target& target,
                      const Config& config) {
    return generate(*compilation.kernels.at(kernel), target, config);
}

std::optional<std::string> whyNotRunnable(const Plan& plan) {
    std::vector<std::string> ops;
    const Step* first = nullptr;
    for (const Step& step : plan.steps) {
        if (!step.kernel) {
            addOnce(ops, step.name);
            first = first != nullptr ? first : &step;
        }
    }
    if (first == nullptr) {
        return std::nullopt;
    }
    return fmt::format("it needs {} (the first is node {}: {})", join(ops, ", "), first->nodes.at(0),
                       first->note);
}

Executable::Executable(const Compilation& compilation, const Target& target,
                       const std::vector<Config>& configs)
    : program_(compilation.program) {
    const Program& program = *program_;
    if (const auto reason = whyNotRunnable(compilation.plan)) {
        throw WorkError("the plan cannot be run: " + *reason);
    }
    std::set<ValueId> written;
    for (const Value& value : program.values) {
        if (value.kind == Value::Kind::Input) {
            addOnce(storages_, value.storage);
        } else if (value.kind == Value::Kind::Mutation) {
            written.insert(value.storage);
        }
    }
    const int inputs = count(storages_);
    for (const ProgramOutput& output : program.outputs) {
        if (output.value && addOnce(storages_, program[*output.value].storage) >= inputs) {
            written.insert(program[*output.value].storage);
        }
    }
    const auto recipes = chooseRecipes(program);
    std::map<ValueId, int> buffers;
    for (const ValueId storage : storages_) {
        buffers[storage] = count(workload_.arguments);
        workload_.arguments.push_back(argumentFor(program, recipes, storage, written.contains(storage)));
    }

    for (size_t step = 0; step < compilation.plan.steps.size(); ++step) {
        std::vector<int> parameters;
        for (const Parameter& parameter : compilation.signatures[step].parameters) {
            const ValueId storage = program[parameter.value].storage;
            if (buffers.emplace(storage, workload_.firstTemporary() + count(routine_.temporaryBytes))
                    .second) {
                routine_.temporaryBytes.push_back(program.storageBytes(storage));
            }
            parameters.push_back(buffers[storage]);
        }
        const int kernel = compilation.plan.steps[step].kernel.value();
        appendRoutine(routine_, generate(*compilation.kernels[kernel], target, configs.at(kernel)),
                      parameters, workload_.faultFlag());
    }
}

Workload Executable::seededWorkload(std::uint64_t seed) const {
    const Inlining everyOp = decideInlining(*program_, {.inlining = false});
    std::vector<LoopNest> nests;
    for (Group& group : GroupGraph(*program_, everyOp.stored).takeOrdered()) {
        nests.push_back(std::move(group.nest.value()));
    }
    Workload workload = workload_;
    workload.seed = seed;
    workload.reference = referenceRoutine(*program_, nests, workload, storages_);
    return workload;
}

Workload Executable::workloadWith(const NamedTensors& inputs, const std::string& file) const {
    auto memory = inputMemory(*program_, inputs, file);
    Workload workload = workload_;
    for (size_t i = 0; i < storages_.size(); ++i) {
        if (memory.contains(storages_[i])) {
            workload.arguments[i].data = std::move(memory[storages_[i]]);
        }
    }
    return workload;
}

NamedTensors Executable::results(const std::vector<std::string>& memory) const {
    return resultTensors(*program_, [&](ValueId id) {
        const auto argument =
            std::find(storages_.begin(), storages_.end(), (*program_)[id].storage) - storages_.begin();
        return readView((*program_)[id].layout, memory.at(argument));
    });
}

} // namespace fusebench
