// Buffers, kernels and calls of an imported plan.
#include "core/formats/files/limits.h"
#include "core/formats/inductor/triton_accesses.h"
#include "core/graph/bind.h"
#include "core/graph/unused_results.h"
#include "core/inductor/imported_plan.h"
#include "core/plan/memory.h"
#include "core/support/containers.h"
#include "core/support/hash.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <utility>

namespace fusebench {
namespace {

using Bytes = std::optional<int64_t>;

std::optional<Sizes> evaluateAll(const std::vector<Term>& terms, const Bindings& sizes) {
    Sizes values;
    for (const Term& term : terms) {
        const auto value = evaluate(term, sizes);
        if (!value || value->integer < 0) {
            return std::nullopt;
        }
        values.push_back(value->integer);
    }
    return values;
}

Bytes bytesOf(std::optional<int64_t> elements, std::optional<DType> dtype) {
    const Bytes bytes =
        elements && dtype ? Bytes(checkedMultiply(*elements, elementBytes(*dtype))) : std::nullopt;
    if (bytes > maxTensorBytes) {
        throw InputError("a buffer is larger than the limit of 64 TiB");
    }
    return bytes;
}

/// Whoever adds up some of a plan's bytes need not look for an overflow if all of them fit, twice over.
void checkTotalBytes(const Plan& plan) {
    int64_t total = 0;
    for (const Buffer& buffer : plan.buffers) {
        total = checkedAdd(total, buffer.bytes.value_or(0));
    }
    for (const Call& call : plan.calls) {
        for (const Transfer& transfer : call.transfers) {
            total = checkedAdd(total, transfer.bytes.value_or(0));
        }
    }
    checkedMultiply(total, 2);
}

void addTransfer(Call& call, Transfer transfer) {
    addOnce(transfer.isWrite ? call.writes : call.reads, transfer.buffer);
    call.transfers.push_back(std::move(transfer));
}

/// Finds the types that a wrapper leaves out: those of library calls' results.
class Typing {
public:
    explicit Typing(const Evidence& evidence)
        : evidence_(evidence), wrapper_(evidence.wrapper.value()), storages_(wrapper_.storages) {
        for (size_t id = 0; evidence.plannedGraph() != nullptr && id < evidence.plannedGraph()->nodes.size();
             ++id) {
            const auto& nodes = evidence.plannedGraph()->nodes;
            const Node& node = nodes[id];
            const bool picks = node.target == "getitem" && node.arguments.size() == 2 &&
                               node.arguments[0].is(Term::Kind::Node);
            if (node.tensor) {
                const std::string op = node.kind == NodeKind::Call
                                           ? (picks ? nodes[node.arguments[0].integer] : node).opName()
                                           : node.name;
                results_.emplace(std::pair(op, picks ? node.arguments[1].integer : -1), &*node.tensor);
            }
        }
    }

    std::vector<WrapperStorage> run() {
        for (const WrapperCall& statement : wrapper_.calls) {
            const auto* parameters =
                statement.kernel ? &wrapper_.kernels[*statement.kernel].module.parameters : nullptr;
            for (size_t i = 0;
                 parameters != nullptr && i < std::min(parameters->size(), statement.arguments.size()); ++i) {
                if (const auto id = statement.arguments[i].storage; id && !storages_[*id].dtype) {
                    storages_[*id].dtype = (*parameters)[i].dtype;
                }
            }
        }
        for (WrapperStorage& storage : storages_) {
            if (const SchedulerIr* ir = evidence_.ir(); ir != nullptr && ir->layouts.contains(storage.name)) {
                take(storage, ir->layouts.at(storage.name).dtype,
                     evaluateAll(ir->layouts.at(storage.name).sizes, evidence_.sizes));
            }
            if (!storage.dtype || !storage.elements) {
                takeFromGraph(storage);
            }
            if (!storage.dtype && storage.madeBy) {
                takeFromOp(storage, wrapper_.calls[*storage.madeBy]);
            }
        }
        return std::move(storages_);
    }

private:
    static void take(WrapperStorage& storage, DType dtype, const std::optional<Sizes>& sizes) {
        storage.dtype = storage.dtype.value_or(dtype);
        if (sizes && !storage.elements) {
            storage.sizes = sizes;
            storage.elements = product(*sizes);
        }
    }

    /// Only if all the graph's nodes that could be this one agree.
    void takeFromGraph(WrapperStorage& storage) const {
        const std::string op =
            storage.madeBy ? Node{.target = wrapper_.calls[*storage.madeBy].name}.opName() : storage.name;
        std::vector<std::pair<DType, std::optional<Sizes>>> types;
        const auto [first, last] = results_.equal_range({op, storage.result.value_or(-1)});
        for (auto entry = first; entry != last; ++entry) {
            const auto sizes = evaluateAll(entry->second->sizes, evidence_.sizes);
            if (!storage.sizes || sizes == storage.sizes) {
                addOnce(types, {entry->second->dtype, sizes});
            }
        }
        if (types.size() == 1) {
            take(storage, types[0].first, types[0].second);
        }
    }

    void takeFromOp(WrapperStorage& storage, const WrapperCall& statement) const {
        const std::string op = Node{.target = statement.name}.opName();
        const bool isAttention = op.starts_with("_scaled_dot_product");
        const int result = storage.result.value_or(0);
        const bool keepsType = op.starts_with("convolution") || op.ends_with("_backward") ||
                               op.starts_with("all_gather") || op.starts_with("reduce_scatter") ||
                               (result == 0 && (isAttention || op.find("pool") != std::string::npos));
        if (keepsType && !statement.arguments.empty() && statement.arguments[0].storage) {
            storage.dtype = storages_[*statement.arguments[0].storage].dtype;
        } else if (isAttention && storage.sizes) {
            // The log-sum-exp, or the state of the random numbers.
            storage.dtype = storage.sizes->size() >= 3 ? DType::F32 : DType::I64;
        }
    }

    const Evidence& evidence_;
    const Wrapper& wrapper_;
    std::vector<WrapperStorage> storages_;
    std::multimap<std::pair<std::string, int64_t>, const TensorType*> results_;
};

class FromWrapper {
public:
    FromWrapper(const Evidence& evidence, Plan& plan)
        : evidence_(evidence), wrapper_(evidence.wrapper.value()), storages_(Typing(evidence).run()),
          plan_(plan) {}

    void run() {
        for (const WrapperStorage& storage : storages_) {
            const auto role = storage.isInput
                                  ? Buffer::Role::Input
                                  : (storage.isOutput ? Buffer::Role::Output : Buffer::Role::Intermediate);
            plan_.buffers.push_back({storage.name, role, bytesOf(storage.elements, storage.dtype)});
        }
        for (const WrapperKernel& kernel : wrapper_.kernels) {
            plan_.kernels.push_back(kernelOf(kernel.module, kernel.path));
            accesses_.emplace_back(kernel.module);
        }
        for (const WrapperCall& statement : wrapper_.calls) {
            Call& call = plan_.calls.emplace_back(Call{statement.name, statement.kernel});
            statement.kernel ? addLaunch(statement, call) : addLibraryCall(statement, call);
        }
        std::vector<BufferId> kept;
        for (BufferId id = 0; id < count(storages_); ++id) {
            if (const auto statement = storages_[id].madeBy) {
                addTransfer(plan_.calls[*statement], {id, true, plan_.buffers[id].bytes, storages_[id].name});
            }
            if (storages_[id].isOutput || mutatedInputs_.contains(id)) {
                kept.push_back(id);
            }
        }
        addUnusedResults();
        mergeSharedInputs(kept);
        assignLifetimes(plan_, kept);
    }

private:
    /// A wrapper does not tell that inputs share their memory, as a saved query, key and value do. The first
    /// of them stands for all. Transfers stay apart, since they may be of different elements.
    void mergeSharedInputs(std::vector<BufferId>& kept) {
        std::map<std::string, TensorType> types;
        for (const Node& node :
             evidence_.readable ? std::span(evidence_.readable->nodes) : std::span<const Node>()) {
            if (node.kind == NodeKind::Placeholder && node.tensor && !node.tensor->storage.empty()) {
                types.emplace(node.name, *node.tensor);
            }
        }
        std::map<std::string, std::pair<BufferId, int64_t>> firsts; // With the end of its own view.
        std::vector<BufferId> homes;
        for (Buffer& buffer : plan_.buffers) {
            const auto type = types.find(buffer.role == Buffer::Role::Input ? buffer.name : "");
            const auto offset =
                type != types.end() ? evaluate(type->second.offset, evidence_.sizes) : std::nullopt;
            homes.push_back(count(homes));
            if (offset && offset->integer >= 0 && buffer.bytes) {
                const int64_t end = bytesOf(offset->integer, type->second.dtype).value() + *buffer.bytes;
                const auto [home, firstEnd] =
                    firsts.emplace(type->second.storage, std::pair(homes.back(), end)).first->second;
                if (std::exchange(homes.back(), home) != home) {
                    plan_.buffers[home].bytes =
                        std::max({plan_.buffers[home].bytes.value_or(0), firstEnd, end});
                }
            }
        }
        const auto merge = [&](std::vector<BufferId>& ids) {
            std::ranges::for_each(std::exchange(ids, {}), [&](BufferId id) { addOnce(ids, homes[id]); });
        };
        for (Call& call : plan_.calls) {
            merge(call.reads);
            merge(call.writes);
        }
        merge(kept);
    }

    void add(Call& call, const WrapperArgument& argument, bool isWrite, std::optional<int64_t> elements,
             const std::string& index = "") {
        const WrapperStorage& storage = storages_[argument.storage.value()];
        const auto most = argument.elements ? argument.elements : storage.elements;
        addTransfer(call, {*argument.storage, isWrite,
                           bytesOf(elements && most ? std::min(elements, most) : (elements ? elements : most),
                                   storage.dtype),
                           argument.variable, index});
        // Under another name, an input has been donated, and is reused.
        if (isWrite && storage.isInput && argument.variable == storage.name) {
            mutatedInputs_.insert(*argument.storage);
        }
    }

    void addLibraryCall(const WrapperCall& statement, Call& call) {
        call.note = "Inductor calls a library for it.";
        if (statement.name.find("wait_tensor") != std::string::npos) {
            addWait(statement, call);
            return;
        }
        for (const WrapperArgument& argument : statement.arguments) {
            add(call, argument, argument.isWritten, std::nullopt);
            if (statement.name.find("c10d") != std::string::npos) {
                collectives_[argument.storage.value()] = &statement;
            }
        }
    }

    /// A wait moves nothing, but its collective has been using all its arguments until then.
    void addWait(const WrapperCall& statement, Call& call) {
        for (const WrapperArgument& awaited : statement.arguments) {
            const int storage = awaited.storage.value();
            addOnce(call.reads, storage);
            const auto maker = storages_[storage].madeBy;
            const WrapperCall* collective = collectives_.contains(storage)
                                                ? collectives_.at(storage)
                                                : (maker ? &wrapper_.calls[*maker] : &statement);
            for (const WrapperArgument& argument : collective->arguments) {
                addOnce(call.reads, argument.storage.value());
            }
        }
    }

    void addUnusedResults() {
        std::map<int, std::map<int, int64_t>> unused; // Bytes, by call and position.
        for (const WrapperStorage& storage : storages_) {
            if (!storage.madeBy || !storage.result || !storage.sizes) {
                continue;
            }
            const WrapperCall& statement = wrapper_.calls[*storage.madeBy];
            if (const auto dtype = statement.arguments.empty()
                                       ? std::nullopt
                                       : storages_[statement.arguments[0].storage.value()].dtype) {
                unused[*storage.madeBy] = resultBytes(Node{.target = statement.name}.opName(), *dtype,
                                                      *storage.result, *storage.sizes);
            }
        }
        for (const WrapperStorage& storage : storages_) {
            if (storage.madeBy && storage.result) {
                unused[*storage.madeBy].erase(*storage.result);
            }
        }
        for (const auto& [statement, results] : unused) {
            for (const auto& [position, bytes] : results) {
                const std::string name =
                    fmt::format("{}[{}] (unused)", wrapper_.calls[statement].name, position);
                addTransfer(plan_.calls[statement], {count(plan_.buffers), true, bytes, name});
                plan_.buffers.push_back({.name = name, .bytes = bytes});
            }
        }
    }

    void addLaunch(const WrapperCall& statement, Call& call) {
        const KernelModule& module = wrapper_.kernels[statement.kernel.value()].module;
        const TritonAccesses& accesses = accesses_[*statement.kernel];
        Bindings numbers;
        std::vector<std::string> loops;
        for (size_t i = 0; i < std::min(module.parameters.size(), statement.arguments.size()); ++i) {
            if (const auto number = statement.arguments[i].number) {
                const std::string& name = module.parameters[i].name;
                numbers[name] = *number;
                append(loops, name.ends_with("numel") ? std::vector{fmt::format("{}={}", name, *number)}
                                                      : std::vector<std::string>());
            }
        }
        for (size_t i = 0; i < statement.arguments.size(); ++i) {
            // Of a kernel that we could not read, an argument is at least in use.
            const KernelParameter parameter =
                i < module.parameters.size() ? module.parameters[i] : KernelParameter{.isRead = true};
            for (const bool isWrite : {false, true}) {
                const auto use = accesses.use(parameter.name, isWrite, numbers);
                if (statement.arguments[i].storage &&
                    (accesses.knows(parameter.name) ? use.has_value()
                                                    : (isWrite ? parameter.isWritten : parameter.isRead))) {
                    add(call, statement.arguments[i], isWrite, use ? use->elements : std::nullopt,
                        use ? use->index : "");
                }
            }
        }
        Kernel& kernel = plan_.kernels[*statement.kernel];
        if (!module.parameters.empty() && call.bytesMoved() >= kernel.bytesMoved) {
            kernel.bytesMoved = call.bytesMoved();
            kernel.shape = join(loops, " ");
        }
    }

    const Evidence& evidence_;
    const Wrapper& wrapper_;
    const std::vector<WrapperStorage> storages_;
    Plan& plan_;
    std::vector<TritonAccesses> accesses_;
    std::set<BufferId> mutatedInputs_;
    std::map<int, const WrapperCall*> collectives_; ///< The latest that took each storage.
};

/// Each fused node becomes a kernel, and each buffer that leaves one gets memory of its own.
class FromIr {
public:
    FromIr(const Evidence& evidence, Plan& plan)
        : ir_(evidence.irAfter.value()), sizes_(evidence.sizes), plan_(plan) {}

    void run() {
        for (int group = 0; group < count(ir_.groups); ++group) {
            for (const int member : ir_.groups[group]) {
                for (const IrDependency& read : ir_.nodes[member].reads) {
                    lastReader_[read.buffer] = group;
                }
            }
        }
        for (int group = 0; group < count(ir_.groups); ++group) {
            addGroup(group);
        }
        assignLifetimes(plan_, {});
    }

private:
    BufferId bufferOf(const std::string& name, Buffer::Role role) {
        const auto [entry, isNew] = buffers_.emplace(name, count(plan_.buffers));
        if (isNew) {
            const auto layout = ir_.layouts.find(name);
            const auto sizes =
                layout == ir_.layouts.end() ? std::nullopt : evaluateAll(layout->second.sizes, sizes_);
            plan_.buffers.push_back(
                {name, role, sizes ? bytesOf(product(*sizes), layout->second.dtype) : std::nullopt});
        }
        return entry->second;
    }

    void addGroup(int group) {
        const auto& members = ir_.groups[group];
        if (members.empty()) {
            return;
        }
        const IrNode& first = ir_.nodes[members[0]];
        const bool isLibrary = first.type.starts_with("Extern");
        const bool computes = !first.type.starts_with("Nop") && first.bufferType != "MultiOutput";
        // On the CPU, the loops between two library calls are one function.
        const bool continues =
            computes && !isLibrary && first.isOnCpu && !plan_.calls.empty() && plan_.calls.back().kernel;
        if (computes && !continues) {
            plan_.calls.push_back(
                {replaceAll(replaceAll(first.library, "extern_kernels.", "aten."), "torch.ops.", "")});
        } else if (plan_.calls.empty()) {
            return;
        }
        Call& call = plan_.calls.back();
        std::vector<std::string> names;
        std::set<std::string> own;
        for (const int member : members) {
            const IrNode& node = ir_.nodes[member];
            names.push_back(node.name);
            for (const IrDependency& read : computes ? node.reads : std::vector<IrDependency>()) {
                if (!own.contains(read.buffer) &&
                    !contains(call.reads, bufferOf(read.buffer, Buffer::Role::Input))) {
                    addTransfer(call, {buffers_.at(read.buffer), false, std::nullopt, read.buffer});
                }
            }
            for (const IrDependency& write : node.writes) {
                own.insert(write.buffer);
                if (!node.mutates.empty()) {
                    buffers_[write.buffer] = bufferOf(node.mutates[0], Buffer::Role::Input);
                }
                if (ir_.layouts.contains(write.buffer) &&
                    (node.isOutput || lastReader_[write.buffer] > group)) {
                    const BufferId id = bufferOf(write.buffer, node.isOutput ? Buffer::Role::Output
                                                                             : Buffer::Role::Intermediate);
                    addTransfer(call,
                                {id, true, node.mutates.empty() ? plan_.buffers[id].bytes : std::nullopt,
                                 write.buffer});
                }
            }
        }
        if (computes && !isLibrary && !continues) {
            call.name = join(names, "_");
            call.kernel = count(plan_.kernels);
            plan_.kernels.push_back(
                {call.name, "scheduler_node", sha256(call.name + first.iteration), first.iteration});
        }
    }

    const SchedulerIr& ir_;
    const Bindings& sizes_;
    Plan& plan_;
    std::map<std::string, BufferId> buffers_;
    std::map<std::string, int> lastReader_;
};

} // namespace

Kernel kernelOf(const KernelModule& module, const std::string& path) {
    Kernel kernel{.name = module.name,
                  .kind = module.kind,
                  .identity = module.identity,
                  .code = ForeignCode{module.source, path}};
    if (!module.variant.empty()) {
        kernel.code = TritonCode{module.source, path, module.fixedConfig, module.variant};
    }
    return kernel;
}

void addCalls(const Evidence& evidence, Plan& plan) {
    plan.facts.callsKnown = evidence.wrapper || evidence.irAfter;
    if (evidence.wrapper) {
        plan.facts.isStraight = evidence.wrapper->isStraight;
        FromWrapper(evidence, plan).run();
    } else if (evidence.irAfter) {
        FromIr(evidence, plan).run();
    }
    limits::planCalls.check(count(plan.calls));
    checkTotalBytes(plan);
}

} // namespace fusebench
