// An FX graph as PyTorch wrote it. Sizes may be symbolic; see bind.h.
#pragma once

#include "core/graph/term.h"
#include "core/graph/view.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace fusebench {

/// A position in Graph::nodes. Outside one graph, a node is known by its name.
using NodeId = int;

/// Values for symbolic sizes, such as s77 = 384.
using Bindings = std::map<std::string, int64_t>;

struct TensorType {
    DType dtype = DType::F32;
    std::vector<Term> sizes;
    std::optional<std::vector<Term>> strides; ///< Unknown in most files.
    Term offset = Term::ofInteger(0);
    std::string storage; ///< Inputs with the same non-empty storage share their memory.
};

/// The line of the user's program that made a node.
struct SourceLine {
    std::string file;
    int line = 0;
    std::string function;
    std::string code;
};

enum class NodeKind : std::uint8_t { Placeholder, Attribute, Call };

constexpr auto enumNames(NodeKind) {
    return std::array{"placeholder", "attribute", "call"};
}

struct Node {
    std::string name;
    NodeKind kind = NodeKind::Call;
    /// "aten.add.Tensor", "getitem", or for arithmetic on sizes "operator.*".
    std::string target;
    std::vector<Term> arguments; ///< Positional ones first, then Keyword terms.
    std::optional<TensorType> tensor;
    std::optional<Term> symbol; ///< The value of a node that is a number and no tensor.
    std::optional<SourceLine> source;
    int line = 0; ///< In the graph's file.
    /// Where known: a parameter's path, such as "blocks.0.up.weight", or for an op that uses it
    /// "blocks.0.up".
    std::string modulePath;
    std::optional<std::string> module; ///< The one that ran it, if `capture` recorded that.
    bool isDonated = false;            ///< An input whose memory the graph may overwrite.
    /// For a node that a rewrite made: the nodes that it stands for, as they were in the file.
    struct Origin {
        std::string name;
        std::string target;
    };
    std::vector<Origin> origins;

    /// The nodes that the arguments name, each once.
    std::vector<NodeId> inputs() const;
    /// Whether it only names, or looks differently at, what another node made.
    bool isView() const;
    /// "add" for "aten.add.Tensor".
    std::string opName() const;
    /// "Tensor" for "aten.add.Tensor".
    std::string overload() const;
    /// "bf16[s77, 768]", "Sym(s77)", or empty when the file does not say.
    std::string describeType() const;
};

enum class Phase : std::uint8_t { Unknown, Inference, Forward, Backward };

constexpr auto enumNames(Phase) {
    return std::array{"", "inference", "forward", "backward"};
}

/// For an op's name, such as "addmm".
bool isMatmul(std::string_view op);

/// What decides a graph's results in the user's PyTorch, beside its nodes.
struct TorchSettings {
    bool isDeterministic = false;
    bool allowsTf32 = false;
    bool saturatesFloat8 = false; ///< A cast to e4m3fn gives 448 for what is too large, and not NaN.

    bool operator==(const TorchSettings&) const = default;
};

struct Graph {
    std::string file; ///< Where it was read from, for messages.
    Phase phase = Phase::Unknown;
    std::vector<Node> nodes;   ///< Each after those that it uses.
    std::vector<Term> outputs; ///< Nodes, numbers or None.
    Bindings hints;            ///< The values that symbolic sizes had when PyTorch compiled.
    TorchSettings torch;

    /// A file has described the inputs' layouts, so one without strides is known to be contiguous.
    bool hasLayouts = false;

    /// The number of ops: all nodes but the placeholders and attributes.
    int opCount() const;
    /// Whether the strides of every input are known.
    bool knowsLayouts() const;
    std::optional<NodeId> find(std::string_view name) const;
};

} // namespace fusebench
