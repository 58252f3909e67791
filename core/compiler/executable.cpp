#include "core/compiler/executable.h"

#include "core/compiler/codegen/library_matmul.h"
#include "core/compiler/loops/lower.h"
#include "core/compiler/passes/recipes.h"
#include "core/compiler/passes/tensors.h"
#include "core/compiler/reference/naive_kernels.h"
#include "core/compiler/schedule/buffers.h"
#include "core/compiler/schedule/group_graph.h"
#include "core/compiler/schedule/inlining.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

TuningSpace spaceFor(const KernelSpec& kernel, const Target& target) {
    return target.isCpu() ? cpuSpace(kernel) : cudaSpace(kernel, target);
}

Routine generate(const KernelSpec& kernel, const Target& target, const Config& config) {
    return target.isCpu() ? generateCpu(kernel, config) : generateCuda(kernel, config);
}

/// Appends a kernel's routine. `buffers` are those of its parameters in `whole`.
void appendRoutine(Routine& whole, const Routine& part, std::vector<int> buffers, int faultFlag) {
    buffers.push_back(faultFlag);
    whole.multiplications += part.multiplications;
    for (const int64_t bytes : part.temporaryBytes) {
        buffers.push_back(faultFlag + 1 + count(whole.temporaryBytes));
        whole.temporaryBytes.push_back(bytes);
    }
    for (Launch launch : part.launches) {
        launch.module = launch.gemm ? 0 : addOnce(whole.modules, part.modules.at(launch.module));
        for (LaunchArgument& argument : launch.arguments) {
            if (Pointer* pointer = pointerIn(argument)) {
                pointer->buffer = buffers.at(pointer->buffer);
            }
        }
        whole.launches.push_back(std::move(launch));
    }
}

Argument argumentFor(const Program& program, const std::vector<Recipe>& recipes, ValueId storage) {
    return {program.nameOf(storage), program[storage].dtype(), program.storageBytes(storage),
            Argument::Use::Read,     recipes[storage],         std::nullopt};
}

Routine routineOf(const Work& work, const Target& target, const Config& config) {
    if (work.matmul) {
        return matmulRoutine(*work.program, *work.matmul);
    }
    Routine routine = generate(*work.kernel, target, config);
    routine.multiplications = work.kernel->strategy.kind == KernelKind::Template || work.kernel->matmul
                                  ? static_cast<double>(product(work.kernel->nest.axes))
                                  : 0;
    return routine;
}

} // namespace

Tunable tunableKernel(const Compilation& compilation, int kernel, const Target& target, std::uint64_t seed) {
    const auto spec = compilation.kernels.at(kernel);
    return tunableWork({spec->program, spec, std::nullopt, spec->identity, spec->signature}, target, seed);
}

Tunable tunableWork(const Work& work, const Target& target, std::uint64_t seed) {
    const Program& program = *work.program;
    const auto recipes = chooseRecipes(program);
    const auto& parameters = (work.kernel ? work.kernel->signature : work.signature).parameters;
    Workload workload{.seed = seed};
    std::vector<ValueId> memories;
    std::vector<int> buffers;
    std::map<ValueId, int> arguments;
    for (const Parameter& parameter : parameters) {
        const Value& value = program[parameter.value];
        buffers.push_back(arguments[value.storage] = addOnce(memories, parameter.memory));
        if (memories.size() > workload.arguments.size()) {
            workload.arguments.push_back(argumentFor(program, recipes, parameter.memory));
            workload.arguments.back().isRead = false;
        }
        Argument& argument = workload.arguments[buffers.back()];
        argument.isRead = argument.isRead || !parameter.isWritten || value.accumulates;
        if (parameter.isWritten) {
            argument.use =
                parameter.memory == parameter.value ? Argument::Use::Written : Argument::Use::Mutated;
        }
    }

    const auto candidate = [work, target, buffers, flag = workload.faultFlag()](const Config& config) {
        Routine routine;
        appendRoutine(routine, routineOf(work, target, config), buffers, flag);
        return routine;
    };
    auto [space, start, others] = work.kernel ? spaceFor(*work.kernel, target) : TuningSpace();
    if (work.kernel && work.kernel->matmul && !target.isCpu()) {
        // As for Triton's kernels, the library's first choice is taken to be right.
        workload.check = Workload::Check::Close;
        workload.reference = candidate(start);
    } else {
        workload.reference = referenceRoutine(
            program, work.matmul ? std::vector{lowerMatmul(program, *work.matmul)} : work.kernel->nests(),
            workload, arguments);
    }
    return {.name = work.matmul ? program.nameOf(*work.matmul) : work.kernel->name,
            .identity = work.identity,
            .space = space,
            .start = start,
            .others = others,
            .workload = std::move(workload),
            .candidate = candidate,
            .whyFixed = work.matmul ? "it is the library's" : ""};
}

Config defaultConfig(const Compilation& compilation, int kernel, const Target& target) {
    return spaceFor(*compilation.kernels.at(kernel), target).start;
}

std::vector<Config> defaultConfigs(const Compilation& compilation, const Target& target) {
    std::vector<Config> configs;
    while (configs.size() < compilation.kernels.size()) {
        configs.push_back(defaultConfig(compilation, count(configs), target));
    }
    return configs;
}

Routine kernelRoutine(const Compilation& compilation, int kernel, const Target& target,
                      const Config& config) {
    return generate(*compilation.kernels.at(kernel), target, config);
}

std::optional<std::string> whyNotRunnable(const Plan& plan) {
    std::vector<std::string> ops;
    const Call* first = nullptr;
    for (const Call& call : plan.calls) {
        if (!call.kernel && !call.note.empty()) {
            addOnce(ops, call.name);
            first = first != nullptr ? first : &call;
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
    : untouched_(compilation.untouched), program_(compilation.program), homes_(compilation.homes) {
    const Program& program = *program_;
    if (const auto reason = whyNotRunnable(compilation.plan)) {
        throw WorkError("the plan cannot be run: " + *reason);
    }
    addArguments();
    std::map<ValueId, int> buffers = arguments_;
    for (size_t call = 0; call < compilation.calls.size(); ++call) {
        const Work& work = compilation.calls[call];
        std::vector<int> parameters;
        for (const Parameter& parameter : work.signature.parameters) {
            const ValueId home = homes_[program[parameter.value].storage];
            if (buffers.emplace(home, workload_.firstTemporary() + count(routine_.temporaryBytes)).second) {
                routine_.temporaryBytes.push_back(program.storageBytes(home));
            }
            parameters.push_back(buffers[home]);
        }
        const auto kernel = compilation.plan.calls[call].kernel;
        appendRoutine(routine_, routineOf(work, target, kernel ? configs.at(*kernel) : Config()), parameters,
                      workload_.faultFlag());
    }
}

void Executable::addArguments() {
    const Program& program = *program_;
    const auto recipes = chooseRecipes(program);
    const auto kept = keptStorages(program);
    auto& all = workload_.arguments;
    for (ValueId id = 0; id < count(program.values); ++id) {
        const ValueId storage = program[id].storage;
        const ValueId home = homes_[storage];
        const bool isInInput = program[home].kind == Value::Kind::Input;
        if ((isInInput || kept[storage]) && arguments_.emplace(home, count(all)).second) {
            all.push_back(argumentFor(program, recipes, storage));
            all.back().use = isInInput ? Argument::Use::Read : Argument::Use::Written;
        }
        if (isInInput && (program[id].overwrites() || storage != home)) {
            // What a donated input holds in the end matters only if that is an output.
            Argument& argument = all[arguments_[home]];
            argument.isScratch =
                !kept[storage] && (argument.isScratch || argument.use == Argument::Use::Read);
            argument.name = kept[storage] ? program.nameOf(storage) : argument.name;
            argument.use = Argument::Use::Mutated;
        }
    }
}

Workload Executable::seededWorkload(std::uint64_t seed) const {
    const Program& untouched = *untouched_;
    std::map<ValueId, int> arguments;
    const auto isInput = [](const Value& value) { return value.kind == Value::Kind::Input; };
    for (auto own = program_->values.begin(); const Value& value : untouched.values) {
        if (isInput(value)) {
            own = std::find_if(own, program_->values.end(), isInput);
            arguments[value.storage] = argumentOf((own++)->storage);
        }
    }
    const std::vector<ValueId> results = program_->results();
    for (size_t i = 0; const ValueId result : untouched.results()) {
        arguments[untouched[result].storage] = argumentOf(results.at(i++));
    }
    std::vector<LoopNest> nests;
    for (const Group& group :
         GroupGraph(untouched, decideInlining(untouched, {.inlining = false}).stored).takeOrdered().groups) {
        nests.push_back(group.isLibrary() ? lowerMatmul(untouched, group.members[0]) : group.nest());
    }
    Workload workload = workload_;
    workload.seed = seed;
    workload.reference = referenceRoutine(untouched, nests, workload, arguments);
    return workload;
}

Workload Executable::workloadWith(const NamedTensors& inputs, const std::string& file) const {
    Workload workload = workload_;
    for (auto& [storage, bytes] : inputMemory(*program_, inputs, file)) {
        workload.arguments[argumentOf(storage)].data = std::move(bytes);
    }
    return workload;
}

std::optional<std::string> Executable::failedAssertion(const std::vector<std::string>& memory) const {
    for (const auto& [holds, message] : program_->assertions) {
        if (readView((*program_)[holds].layout, memory.at(argumentOf(holds))).at(0).integer == 0) {
            return message;
        }
    }
    return std::nullopt;
}

NamedTensors Executable::results(const std::vector<std::string>& memory) const {
    return resultTensors(
        *program_, [&](ValueId id) { return readView((*program_)[id].layout, memory.at(argumentOf(id))); });
}

} // namespace fusebench
