#include "core/compiler/passes/decode.h"

#include "core/compiler/passes/builder.h"
#include "core/compiler/passes/library_layouts.h"
#include "core/compiler/passes/shapes.h"
#include "core/graph/bind.h"
#include "core/graph/unused_results.h"
#include "core/support/containers.h"

#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

using Kind = Value::Kind;

class Decoder {
public:
    Decoder(Graph graph, const std::set<NodeId>& inPlace)
        : inPlace_(inPlace), results_(graph.nodes.size()), picks_(graph.nodes.size()),
          used_(graph.nodes.size()) {
        program_.graph = std::move(graph);
        for (NodeId id = 0; id < count(nodes()); ++id) {
            for (const NodeId input : nodes()[id].inputs()) {
                used_[input] = true;
                if (isPick(nodes()[id])) {
                    picks_[input].push_back(id);
                }
            }
        }
        for (const Term& output : program_.graph.outputs) {
            if (output.is(Term::Kind::Node)) {
                used_[output.integer] = true;
            }
        }
    }

    Program run() {
        for (NodeId id = 0; id < count(nodes()); ++id) {
            try {
                decodeNode(id);
            } catch (const InputError& error) {
                throw InputError(program_.graph.file, nodes()[id].line, error.what());
            }
        }
        for (const Term& output : program_.graph.outputs) {
            if (output.is(Term::Kind::Node) && !results_[output.integer].empty()) {
                for (const ValueId value : results_[output.integer]) {
                    program_.outputs.push_back({value, std::nullopt});
                }
            } else {
                program_.outputs.push_back({std::nullopt, output.number()});
            }
        }
        return std::move(program_);
    }

private:
    const std::vector<Node>& nodes() const { return program_.graph.nodes; }

    /// Whether the node picks one of another node's several results.
    bool isPick(const Node& node) const {
        return node.target == "getitem" && node.arguments.size() == 2 &&
               node.arguments[0].is(Term::Kind::Node) && node.arguments[1].is(Term::Kind::Integer) &&
               !nodes()[node.arguments[0].integer].tensor;
    }

    /// A check of sizes or types, which are fixed by now. Throws InputError if it fails.
    static bool isSettledCheck(const Node& node) {
        if (node.opName() != "_assert_scalar") {
            return node.opName() == "_assert_tensor_metadata" ||
                   node.opName().starts_with("sym_constrain_range");
        }
        const Term* condition = findArgument(node.arguments, 0, "self");
        const auto holds = condition != nullptr ? condition->number() : std::nullopt;
        if (holds && holds->asReal() == 0) {
            throw InputError("with these sizes an assertion fails: " + messageOf(node));
        }
        return holds.has_value();
    }

    static std::string messageOf(const Node& assertion) {
        const Term* message = findArgument(assertion.arguments, 1, "assert_msg");
        return message != nullptr ? message->text : "Expected Tensor with single nonzero value, but got zero";
    }

    void addAssertion(NodeId id) {
        const ValueId first = count(program_.values);
        Builder builder(program_, results_, id);
        const ValueId holds = builder.copy(builder.reshape(builder.tensor(0), {}), DType::Bool);
        checkReadsNoMutatedInput(first);
        program_.assertions.push_back({holds, messageOf(nodes()[id])});
    }

    void decodeNode(NodeId id) {
        const Node& node = nodes()[id];
        const bool isNumber = node.symbol && (node.symbol->number() || node.kind != NodeKind::Call);
        if (isNumber || isSettledCheck(node)) {
            return;
        }
        if (node.kind != NodeKind::Call) {
            addInput(id);
        } else if (isPick(node) && !results_[node.arguments[0].integer].empty()) {
            pick(id);
        } else {
            const size_t before = program_.values.size();
            const size_t scattersBefore = program_.scatters.size();
            try {
                if (node.opName() == "_assert_async") {
                    addAssertion(id);
                } else {
                    results_[id] = compile(id);
                }
            } catch (const Unsupported& cause) {
                program_.values.resize(before);
                program_.scatters.resize(scattersBefore);
                addLibraryCall(id, cause.what());
            }
        }
        for (const ValueId value : results_[id]) {
            program_.values[value].isNodeResult = true;
        }
    }

    /// A value whose type is whatever the file says.
    Value annotated(NodeId id, Kind kind) const {
        const Node& node = nodes()[id];
        const bool holdsNothing = !picks_[id].empty() || !used_[id] || node.symbol;
        return {.kind = kind,
                .layout = node.tensor ? viewOf(*node.tensor) : View::contiguous(DType::U8, {0}),
                .hasType = node.tensor || (holdsNothing && !node.symbol)};
    }

    void layOutAsTheLibraryDoes(Value& value, NodeId id, NodeId call, int64_t position) const {
        if (const auto& type = nodes()[id].tensor; type && !type->strides) {
            std::vector<const View*> operands;
            for (const Term& argument : nodes()[call].arguments) {
                const bool isTensor = argument.is(Term::Kind::Node) && results_[argument.integer].size() == 1;
                operands.push_back(isTensor ? &program_[results_[argument.integer][0]].layout : nullptr);
            }
            value.layout = libraryLayout(nodes()[call], position, operands, value.layout);
        }
    }

    void addInput(NodeId id) {
        Value value = annotated(id, Kind::Input);
        const auto& type = nodes()[id].tensor;
        if (!type && !used_[id]) {
            return;
        }
        value.hasType = type.has_value();
        if (type && !type->storage.empty()) {
            const auto [owner, isFirst] = sharedStorages_.emplace(type->storage, count(program_.values));
            value.storage = owner->second;
            if (!isFirst) {
                int64_t& bytes = program_.sharedInputBytes[value.storage];
                bytes = std::max(bytes, value.layout.extentBytes());
            }
        }
        results_[id] = {Builder(program_, results_, id).add(std::move(value))};
    }

    void addLibraryCall(NodeId id, const std::string& cause) {
        Value value = annotated(id, Kind::Library);
        layOutAsTheLibraryDoes(value, id, id, 0);
        value.note = cause;
        for (const NodeId input : nodes()[id].inputs()) {
            for (const ValueId operand : results_[input]) {
                addOnce(value.operands, operand);
            }
        }
        // A collective goes on reading its operands until it is waited for.
        if (nodes()[id].opName() == "wait_tensor" && !value.operands.empty()) {
            const Value& awaited = program_[program_.baseOf(value.operands[0])];
            const Value& collective =
                awaited.kind == Kind::LibraryResult ? program_[awaited.operands[0]] : awaited;
            append(value.operands, collective.operands);
        }
        value.unusedBytes = unusedBytesOf(id, value);
        results_[id] = {Builder(program_, results_, id).add(std::move(value))};
    }

    int64_t unusedBytesOf(NodeId id, const Value& call) const {
        if (picks_[id].empty() || call.operands.empty() || !nodes()[picks_[id][0]].tensor) {
            return 0;
        }
        const auto positionOf = [&](NodeId pick) {
            return static_cast<int>(nodes()[pick].arguments[1].integer);
        };
        const NodeId known = picks_[id][0];
        auto unused = resultBytes(nodes()[id].opName(), program_[call.operands[0]].dtype(), positionOf(known),
                                  viewOf(nodes()[known].tensor.value()).sizes);
        for (const NodeId pick : picks_[id]) {
            unused.erase(positionOf(pick));
        }
        return unused.empty() ? 0 : unused.begin()->second;
    }

    void pick(NodeId id) {
        const auto& from = results_[nodes()[id].arguments[0].integer];
        const Kind kind = program_[from[0]].kind;
        if (kind == Kind::Library || kind == Kind::LibraryResult) {
            Value value = annotated(id, Kind::LibraryResult);
            layOutAsTheLibraryDoes(value, id, program_[from[0]].node, nodes()[id].arguments[1].integer);
            value.operands = {kind == Kind::Library ? from[0] : program_[from[0]].operands[0]};
            results_[id] = {Builder(program_, results_, id).add(std::move(value))};
        } else if (kind == Kind::Input) {
            addLibraryCall(id, "an input that is a list cannot be compiled");
        } else {
            results_[id] = {pickedFrom(from, nodes()[id])};
            program_.values[results_[id][0]].aliases.push_back(id);
        }
    }

    static ValueId pickedFrom(const std::vector<ValueId>& results, const Node& pick) {
        const int64_t position = pick.arguments[1].integer;
        if (position < -count(results) || position >= count(results)) {
            throw Unsupported(fmt::format("it has no result number {} for {}", position, pick.name));
        }
        return results[position < 0 ? position + count(results) : position];
    }

    std::vector<ValueId> compile(NodeId id) {
        const Node& node = nodes()[id];
        const ValueId first = count(program_.values);
        Builder builder(program_, results_, id, inPlace_.contains(id));
        const Results results = decodeOp(builder);
        for (const NodeId each : picks_[id]) {
            checkType(nodes()[each], program_[pickedFrom(results, nodes()[each])]);
        }
        if (results.size() == 1 && !hasStaleType(id, program_[results.front()])) {
            checkType(node, program_[results.front()]);
        }
        checkReadsNoMutatedInput(first);
        if (!results.empty() && program_.baseOf(results[0]) >= first && mayLieOtherwise(builder)) {
            program_.values[program_.baseOf(results[0])].hasTorchLayout = false;
        }
        if (!results.empty() && program_[results.front()].kind == Kind::Mutation) {
            mutated_.insert(program_[results.front()].storage);
        }
        return results;
    }

    /// These ops take strides, an offset or even gaps from their first operand, each by a rule of its own.
    /// The rules agree with ours for a contiguous tensor that fills its storage.
    bool mayLieOtherwise(const Builder& builder) const {
        const std::string op = builder.node().opName();
        const bool keepsStorage =
            op.ends_with("_scatter") || op == "copy" || builder.node().overload() == "dtype";
        const bool isScatter =
            !program_.scatters.empty() && program_.scatters.back().node == builder.nodeId();
        if (!keepsStorage && !isScatter && !op.ends_with("_like") &&
            !contains(std::array{"fill", "zero", "index_put", "_unsafe_index_put"}, op)) {
            return false;
        }
        const Value& operand = program_[builder.tensor(0)];
        const View plain = keepsStorage
                               ? View::denseLike(operand.dtype(), operand.sizes(), operand.layout.strides)
                               : View::contiguous(operand.dtype(), operand.sizes());
        return !operand.hasTorchLayout || !liesAlike(operand.layout, plain) ||
               program_.storageBytes(operand.storage) != operand.bytes();
    }

    /// PyTorch's passes may give a node an operand of a wider floating type, and leave the types that were
    /// noted from there on. What runs, in PyTorch too, follows the operands.
    bool hasStaleType(NodeId id, const Value& value) const {
        const auto& noted = nodes()[id].tensor;
        if (!noted || !isHalf(noted->dtype) || value.dtype() != DType::F32 ||
            viewOf(*noted).sizes != value.sizes()) {
            return false;
        }
        return std::ranges::any_of(nodes()[id].inputs(), [&](NodeId input) {
            return results_[input].size() == 1 && program_[results_[input][0]].dtype() == DType::F32;
        });
    }

    static void checkType(const Node& node, const Value& value) {
        if (node.tensor &&
            (node.tensor->dtype != value.dtype() || viewOf(*node.tensor).sizes != value.sizes())) {
            throw Unsupported(fmt::format("the file says that {} is {}, but the operands give {}", node.name,
                                          node.describeType(), describeTensor(value.dtype(), value.sizes())));
        }
    }

    /// Kernels read an input as it was at the start. PyTorch writes inputs last, so that is enough.
    void checkReadsNoMutatedInput(ValueId first) const {
        for (ValueId id = first; id < count(program_.values); ++id) {
            for (const ValueId operand :
                 program_[id].isView ? std::vector<ValueId>() : program_[id].operands) {
                if (mutated_.contains(program_[operand].storage)) {
                    throw Unsupported("it reads " + program_.nameOf(program_[operand].storage) +
                                      " after a copy_ into it");
                }
            }
        }
    }

    const std::set<NodeId>& inPlace_;
    Program program_;
    NodeResults results_;
    std::vector<std::vector<NodeId>> picks_;
    std::vector<bool> used_;
    std::map<std::string, ValueId> sharedStorages_;
    std::set<ValueId> mutated_;
};

} // namespace

Program decode(Graph graph, const std::set<NodeId>& inPlace) {
    return Decoder(std::move(graph), inPlace).run();
}

} // namespace fusebench
