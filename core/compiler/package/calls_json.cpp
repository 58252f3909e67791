#include "core/compiler/package/calls_json.h"

#include "core/compiler/package/terms_json.h"
#include "core/plan/cublas_problem.h"
#include "core/support/containers.h"

#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

using Kind = Value::Kind;

/// PyTorch's allocator reuses freed memory by itself. So a buffer is shared only where a kernel writes over
/// what it reads, and never with an input, which autograd or the caller may still need.
class Describer {
public:
    explicit Describer(const Compilation& compilation)
        : compilation_(compilation), program_(*compilation.program), nodes_(program_.graph.nodes),
          results_(program_.resultsByNode()) {
        for (const Value& value : program_.values) {
            if (value.overwrites()) {
                written_.insert(value.storage);
            }
        }
    }

    Json run() {
        checkSizesFollowFromInputs();
        Json calls = Json::array();
        for (size_t call = 0; call < compilation_.calls.size(); ++call) {
            calls.push_back(describeCall(compilation_.plan.calls[call], compilation_.calls[call]));
        }
        Json outputs = Json::array();
        for (const ProgramOutput& output : program_.outputs) {
            outputs.push_back(output.value ? Json{{"view", viewOf(*output.value)}}
                                           : (output.number ? describeNumber(*output.number) : Json()));
        }
        const Json inputs = describeInputs();
        Json assertions = Json::array();
        for (const auto& [holds, message] : program_.assertions) {
            assertions.push_back({{"view", viewOf(holds)}, {"message", message}});
        }
        return {{"inputs", inputs},
                {"steps", calls},
                {"outputs", outputs},
                {"assertions", assertions},
                {"buffer_bytes", bufferBytes_},
                {"is_deterministic", std::ranges::none_of(program_.values, &Value::dependsOnOrder)}};
    }

private:
    /// A plan has such a number as --bind gave it, whatever the data say.
    void checkSizesFollowFromInputs() const {
        for (const Node& node : nodes_) {
            if (node.symbol && node.symbol->number() &&
                contains(std::array{"_local_scalar_dense", "item"}, node.opName())) {
                throw WorkError(node.name + " takes a number from the data, and the plan has it fixed");
            }
        }
    }

    /// Inputs need not really share their memory, unless it is written to.
    int bufferOf(ValueId id) {
        const ValueId storage = program_[id].storage;
        const bool isOwn = program_[storage].kind == Kind::Input && !written_.contains(storage);
        const auto [entry, isNew] =
            buffers_.emplace(isOwn ? program_.baseOf(id) : storage, count(bufferBytes_));
        bufferBytes_.insert(bufferBytes_.end(), isNew ? 1 : 0, program_.storageBytes(storage));
        return entry->second;
    }

    bool isTensor(ValueId id) const {
        return !program_[id].isExternal() || program_[id].kind == Kind::Matmul ||
               nodes_[program_[id].node].tensor || program_[id].bytes() > 0;
    }

    Json viewOf(ValueId id) {
        if (!isTensor(id)) {
            throw WorkError(fmt::format("the graph's file does not say what {} is", program_.nameOf(id)));
        }
        const View& layout = program_[id].layout;
        return {{"buffer", bufferOf(id)},
                {"dtype", torchName(layout.dtype)},
                {"sizes", layout.sizes},
                {"strides", layout.strides},
                {"offset", layout.offset}};
    }

    /// The placeholders, then the constants that the graph's file leaves out, then the seeds.
    Json describeInputs() {
        Json inputs = Json::array();
        for (const NodeKind kind : {NodeKind::Placeholder, NodeKind::Attribute, NodeKind::Call}) {
            for (NodeId id = 0; id < count(nodes_); ++id) {
                const Node& node = nodes_[id];
                const auto input = std::ranges::find(results_[id], Kind::Input,
                                                     [&](ValueId each) { return program_[each].kind; });
                const bool isInput = input != results_[id].end() && program_[*input].node == id;
                if (node.kind != kind || (kind != NodeKind::Placeholder && !isInput)) {
                    continue;
                }
                Json& entry = inputs.emplace_back(Json{{"name", node.name},
                                                       {"path", node.modulePath},
                                                       {"is_placeholder", kind == NodeKind::Placeholder}});
                if (isInput) {
                    entry.update({{"view", viewOf(*input)},
                                  {"is_mutated", written_.contains(program_[*input].storage)},
                                  {"is_seeds", kind == NodeKind::Call}});
                } else if (const auto number = node.symbol ? node.symbol->number() : std::nullopt) {
                    entry["number"] = describeNumber(*number);
                }
            }
        }
        return inputs;
    }

    Json describeCall(const Call& call, const Work& work) {
        if (call.kernel) {
            std::vector<int> buffers;
            std::vector<int> written;                   // Positions among those.
            std::vector<std::array<int, 2>> overwrites; // A new buffer may be the donated input beside it.
            for (const Parameter& parameter : work.signature.parameters) {
                const ValueId storage = program_[parameter.value].storage;
                if (parameter.memory != storage && program_[parameter.memory].kind != Kind::Input) {
                    buffers_[storage] = bufferOf(parameter.memory);
                } else if (parameter.memory != storage && parameter.isWritten) {
                    overwrites.push_back({bufferOf(parameter.value), bufferOf(parameter.memory)});
                }
                written.insert(written.end(), parameter.isWritten ? 1 : 0, count(buffers));
                buffers.push_back(bufferOf(parameter.value));
            }
            return {{"kernel", *call.kernel},
                    {"buffers", buffers},
                    {"written", written},
                    {"may_overwrite", overwrites}};
        }
        if (work.matmul) {
            const Value& matmul = program_[*work.matmul];
            Json views = Json::array({viewOf(*work.matmul)});
            for (const ValueId operand : matmul.operands) {
                views.push_back(viewOf(operand));
            }
            return {{"matmul", views}, {"alpha", matmul.scalar.real}, {"beta", matmul.beta}};
        }
        return describeOpaque(work.call.value());
    }

    Json describeOpaque(ValueId call) {
        const Node& node = nodes_[program_[call].node];
        if (node.opName().starts_with("as_strided") || node.opName().ends_with('_') ||
            node.target.starts_with("operator.") || node.target.find('.') == std::string::npos) {
            throw WorkError(fmt::format(
                "{} ({}) was not compiled, since {}. PyTorch can stand in only for an operator that "
                "neither changes its operands nor depends on their strides",
                node.name, node.target, program_[call].note));
        }
        Json described{{"op", node.target}, {"arguments", Json::array()}, {"keywords", Json::object()}};
        for (const Term& argument : node.arguments) {
            argument.is(Term::Kind::Keyword)
                ? void(described["keywords"][argument.text] = describeOperand(argument.items.at(0)))
                : described["arguments"].push_back(describeOperand(argument));
        }
        for (ValueId id = call; id < count(program_.values); ++id) {
            if (id == call ||
                (program_[id].kind == Kind::LibraryResult && program_[id].operands[0] == call)) {
                const Node& own = nodes_[program_[id].node];
                Json& result = described["results"].emplace_back(Json{{"name", own.name}});
                if (id != call) {
                    result.update({{"of", own.arguments[0].text}, {"index", own.arguments[1].integer}});
                }
                if (isTensor(id)) {
                    result["view"] = viewOf(id);
                }
            }
        }
        return described;
    }

    Json describeOperand(const Term& operand) {
        return describeTerm(operand, [this](const Term& node) {
            if (results_[node.integer].size() != 1) {
                throw WorkError(fmt::format(
                    "an op that is left to PyTorch takes {}, which cannot be passed on", node.text));
            }
            const ValueId id = results_[node.integer][0];
            return isTensor(id) || program_[id].kind == Kind::Input ? Json{{"view", viewOf(id)}}
                                                                    : Json{{"result", node.text}};
        });
    }

    const Compilation& compilation_;
    const Program& program_;
    const std::vector<Node>& nodes_;
    std::vector<std::vector<ValueId>> results_;
    std::set<ValueId> written_;
    std::map<ValueId, int> buffers_;
    Sizes bufferBytes_;
};

Json describeKernelLaunch(const Launch& launch, const std::string& file) {
    Json maps = Json::array();
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
        if (const auto* map = std::get_if<TensorMap>(&launch.arguments[i])) {
            maps.push_back({{"argument", i},
                            {"sizes", map->sizes},
                            {"stride_bytes", map->strideBytes},
                            {"tile", map->tile}});
        }
    }
    return {{"file", file},
            {"entry", launch.entry},
            {"grid", launch.grid},
            {"threads", launch.threads},
            {"shared_bytes", launch.sharedBytes},
            {"is_persistent", launch.isPersistent},
            {"overlaps_earlier", launch.overlapsEarlier},
            {"maps", maps}};
}

/// Its workspace is the routine's last temporary.
Json describeMatmul(const CublasProblem& problem) {
    Json matrices = Json::array();
    for (const CublasProblem::Matrix& each : problem.matrices) {
        matrices.push_back({{"type", each.type},
                            {"length", each.length},
                            {"lines", each.lines},
                            {"line_stride", each.lineStride},
                            {"batch_stride", each.batchStride},
                            {"alignment_bytes", each.alignmentBytes},
                            {"is_turned", each.isTurned}});
    }
    return {{"matmul",
             {{"matrices", matrices},
              {"compute_type", problem.computeType},
              {"scale_type", problem.scaleType},
              {"adds_bias", problem.addsBias},
              {"batch", problem.batch},
              {"alpha", problem.alpha},
              {"beta", problem.beta},
              {"algorithm", problem.algorithm},
              {"ranked_algorithms", CublasProblem::rankedAlgorithms},
              {"workspace_bytes", CublasProblem::workspaceBytes}}}};
}

} // namespace

Json describeCalls(const Compilation& compilation) {
    return Describer(compilation).run();
}

Json describeLaunches(const Routine& routine, const std::function<std::string(int)>& nameOf) {
    Json launches = Json::array();
    Sizes temporaryBytes = routine.temporaryBytes;
    for (const Launch& launch : routine.launches) {
        Json described = launch.gemm ? describeMatmul(CublasProblem(launch))
                                     : describeKernelLaunch(launch, nameOf(launch.module));
        for (const LaunchArgument& argument : launch.arguments) {
            described["arguments"].push_back({pointerIn(argument)->buffer, pointerIn(argument)->offsetBytes});
        }
        launches.push_back(std::move(described));
        if (launch.gemm) {
            temporaryBytes.push_back(CublasProblem::workspaceBytes);
        }
    }
    return {{"temporary_bytes", temporaryBytes}, {"launches", launches}};
}

Json describeData(const Argument& argument) {
    return {
        {"dtype", torchName(argument.dtype)}, {"bytes", argument.bytes},    {"use", argument.use},
        {"recipe", argument.recipe.kind},     {"low", argument.recipe.low}, {"high", argument.recipe.high}};
}

} // namespace fusebench
