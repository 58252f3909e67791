#include "core/formats/python/fx_runnable.h"

#include "core/formats/files/limits.h"
#include "core/formats/python/python_expression.h"
#include "core/formats/python/python_lines.h"
#include "core/graph/bind.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Kind = Term::Kind;

constexpr std::string_view loadArgs = "def load_args(";

bool saturatesFloat8(std::string_view torchVersion) {
    const auto parts = split(torchVersion, '.');
    return parts.size() > 1 &&
           std::pair(parseInteger(parts[0]).value_or(0), parseInteger(parts[1]).value_or(0)) >=
               std::pair<int64_t, int64_t>(2, 13);
}

/// PyTorch writes the first of each itself, and `capture` adds the second.
void readSetting(std::string_view line, TorchSettings& torch) {
    if (line == "torch._inductor.config.deterministic = True" ||
        line == "torch.use_deterministic_algorithms(True)") {
        torch.isDeterministic = true;
    }
    if (line == "os.environ['TORCH_ALLOW_TF32_CUBLAS_OVERRIDE'] = '1'" ||
        line == "torch.backends.cuda.matmul.allow_tf32 = True") {
        torch.allowsTf32 = true;
    }
}

/// The comments and the "s77 = 4" lines before the inputs.
void readPreamble(std::string_view text, RunnableInfo& info) {
    constexpr std::string_view versionMark = "# torch version:";
    bool gpuFollows = false;
    for (const std::string_view line : split(text, '\n')) {
        readSetting(trim(line), info.torch);
        if (line.starts_with(versionMark)) {
            info.torchVersion = trim(line.substr(versionMark.size()));
            info.torch.saturatesFloat8 = saturatesFloat8(info.torchVersion);
        } else if (gpuFollows && line.starts_with("# ")) {
            info.gpu = trim(line.substr(2, line.rfind(':') - 2));
        } else if (const auto sides = split(line, '='); sides.size() == 2 && !line.starts_with(' ')) {
            const auto value = parseInteger(trim(sides[1]));
            if (value && isPythonIdentifier(trim(sides[0]))) {
                info.hints[std::string(trim(sides[0]))] = *value;
            }
        }
        gpuFollows = line.starts_with("# GPU Hardware Info");
    }
}

/// reader.tensor(storage, sizes, strides, dtype=, storage_offset=)
TensorType readTensor(const std::vector<Term>& arguments) {
    const Term* storage = findArgument(arguments, 0, "storage");
    const Term* sizes = findArgument(arguments, 1, "shape");
    const Term* strides = findArgument(arguments, 2, "stride");
    const Term* dtypeName = findArgument(arguments, -1, "dtype");
    const auto dtype = dtypeName != nullptr ? dtypeFromTorch(dtypeName->text) : DType::F32;
    if (storage == nullptr || sizes == nullptr || !dtype ||
        (strides != nullptr && strides->items.size() != sizes->items.size())) {
        throw InputError("cannot read the arguments of reader.tensor()");
    }
    TensorType type{.dtype = *dtype, .sizes = sizes->items, .storage = storage->text};
    if (strides != nullptr) {
        type.strides = strides->items;
    }
    if (const Term* offset = findArgument(arguments, -1, "storage_offset")) {
        type.offset = *offset;
    }
    return type;
}

void readInput(const LogicalLine& line, RunnableInfo& info) {
    if (!line.statements[0].starts_with("reader.")) {
        return;
    }
    const Term call = parsePythonExpression(line.statements[0]);
    Node input{.name = line.comment, .kind = NodeKind::Placeholder, .line = line.number};
    if (call.text == "reader.tensor") {
        input.tensor = readTensor(call.items);
    } else if (call.text == "reader.symint" && !call.items.empty()) {
        input.symbol = call.items[0];
    }
    info.inputs.push_back(std::move(input));
    limits::graphNodes.check(count(info.inputs));
}

/// Where one file has a symbol and the other a number, that number is the symbol's hint.
/// Returns false if the two cannot be equal.
bool unify(const Term& readable, const Term& runnable, Bindings& hints) {
    const auto value = evaluate(runnable, hints);
    if (value && readable.is(Kind::Name)) {
        hints.emplace(readable.text, value->integer);
    }
    const auto expected = evaluate(readable, hints);
    return !value || !expected || value->asReal() == expected->asReal();
}

bool merge(const Node& input, Node& node, Bindings& hints) {
    if (input.symbol) {
        node.symbol = node.symbol.value_or(*input.symbol);
        return !node.tensor && unify(*node.symbol, *input.symbol, hints);
    }
    if (!input.tensor) {
        return true;
    }
    TensorType type = *input.tensor;
    if (node.tensor) {
        if (node.tensor->dtype != type.dtype || node.tensor->sizes.size() != type.sizes.size()) {
            return false;
        }
        for (size_t i = 0; i < type.sizes.size(); ++i) {
            if (!unify(node.tensor->sizes[i], type.sizes[i], hints)) {
                return false;
            }
        }
        type.sizes = node.tensor->sizes;
    }
    node.tensor = std::move(type);
    return !node.symbol;
}

} // namespace

bool isRunnable(std::string_view text) {
    return findLineStartingWith(text, loadArgs).has_value();
}

RunnableInfo readRunnable(std::string_view text, const std::string& file) {
    const auto start = findLineStartingWith(text, loadArgs);
    if (!start) {
        throw InputError(file, 0, "there is no load_args() to take the inputs from");
    }
    checkLineCount(text, file);
    RunnableInfo info{.file = file};
    readPreamble(text.substr(0, *start), info);
    PythonLines lines(text, *start, file);
    lines.next();
    for (auto line = lines.next(); line && (line->indent > 0 || line->statements.empty());
         line = lines.next()) {
        try {
            if (!line->statements.empty()) {
                readInput(*line, info);
            } else if (line->comment.find(" was unsupported type for dumping") != std::string::npos) {
                info.inputs.push_back(
                    {.kind = NodeKind::Placeholder, .line = line->number}); // Such as a generator.
            }
        } catch (const InputError& error) {
            throw InputError(file, line->number, error.what());
        }
    }
    return info;
}

void applyRunnable(const RunnableInfo& info, Graph& graph) {
    Graph merged = graph;
    merged.hasLayouts = true;
    merged.torch = info.torch;
    merged.hints.insert(info.hints.begin(), info.hints.end());
    size_t next = 0;
    for (Node& node : merged.nodes) {
        if (node.kind != NodeKind::Placeholder) {
            continue;
        }
        if (next == info.inputs.size()) {
            throw InputError(info.file, 0,
                             fmt::format("it has no input for {}; it may be cut off", node.name));
        }
        const Node& input = info.inputs[next++];
        if (!merge(input, node, merged.hints)) {
            throw InputError(info.file, input.line,
                             fmt::format("this input does not match {} of the graph", node.name));
        }
    }
    if (next != info.inputs.size()) {
        throw InputError(info.file, info.inputs[next].line, "it has more inputs than the graph");
    }
    graph = std::move(merged);
}

} // namespace fusebench
