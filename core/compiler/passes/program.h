// A graph restated in a few primitives, with integer sizes and every conversion explicit. ATen's
// overloads, defaults and promotion rules end here: later stages never look at an FX node's op.
#pragma once

#include "core/graph/graph.h"
#include "core/graph/pointwise_ops.h"

#include <optional>
#include <string>
#include <vector>

namespace fusebench {

/// A position in Program::values.
using ValueId = int;

enum class Reduction : std::uint8_t {
    Sum,
    Product,
    Max,
    Min,
    Mean,
    Variance,
    VarianceMean, ///< The mean that comes with a variance, from the same running state.
    ArgMax,
    ArgMin,
};

/// Where one dimension of an operand is reached: start + the sum of step * position[dimension].
struct SourceDimension {
    struct Step {
        int dimension = 0;
        int64_t size = 1;
    };

    int64_t start = 0;
    std::vector<Step> steps;

    static SourceDimension along(int dimension, int64_t start = 0, int64_t step = 1) {
        return {start, {{dimension, step}}};
    }
};

/// One tensor, written once.
struct Value {
    enum class Kind : std::uint8_t {
        Input,
        Library,       ///< An op that we do not compile. `note` says why.
        LibraryResult, ///< One of several results of operands[0].
        Constant,      ///< `scalar` everywhere.
        Iota,          ///< 0, 1, 2, ... as i64.
        Pointwise,     ///< `op` on broadcast operands, which have the arithmetic type already.
        Convert,       ///< operands[0] in this value's dtype and layout.
        Recode,        ///< The bits of operands[0] as another type; or an f32 to or from an 8-bit float.
        Remap,         ///< operands[0] at `source`: permute, expand, slice, flip and the like.
        Reshape,       ///< operands[0] in row-major order.
        Concatenate,   ///< Along dimensions[0].
        /// operands[0] at `source`, but along each of `dimensions` at the position in one further operand.
        Gather,
        /// `reduction` over `dimensions`, which stay with size 1 if the ranks are equal. ArgMax and ArgMin
        /// give the element of operands[1] that goes with the winner, the lowest among equals.
        Reduce,
        Scan,   ///< The running `reduction` along dimensions[0].
        Matmul, ///< `scalar` * operands[0] @ operands[1] + `beta` * operands[2], if that exists. All have
                ///< rank 3.
        /// operands[0] with the elements of operands[1] put where a Gather would take them from. It always
        /// works in the memory of operands[0], which is a copy unless reinplacing has shown that none is
        /// needed.
        Scatter,
        Mutation, ///< operands[0], written over the input that `layout` and `storage` describe.
    };

    Kind kind = Kind::Input;
    NodeId node = 0;
    /// Its dtype and sizes, and where its elements lie if it is stored.
    View layout;
    /// The value that owns the memory: itself, unless it is a view, an aliased input, a scatter or a
    /// mutation.
    ValueId storage = -1;
    bool isView = false;        ///< It needs no memory of its own: `layout` describes it within `storage`.
    bool isNodeResult = false;  ///< It is what its FX node gives, not a step on the way there.
    bool hasType = true;        ///< False where the file does not say what a library call returns.
    bool hasTorchLayout = true; ///< PyTorch is sure to give it the same strides.
    std::vector<ValueId> operands;

    const PointwiseOp* op = nullptr;
    Scalar scalar; ///< A constant's value, a variance's correction, or a matmul's factor.
    double beta = 0;
    Reduction reduction = Reduction::Sum;
    bool isUnrolled = false;      ///< A Reduce over a small window, which needs no loop.
    bool accumulates = false;     ///< A Scatter merges by `reduction`, and does not overwrite.
    bool wrapsIndices = false;    ///< A negative index counts from the end.
    std::optional<int64_t> limit; ///< Valid data has this integer in [0, limit).
    std::vector<int> dimensions;
    std::vector<SourceDimension> source;
    std::vector<NodeId> aliases; ///< Further FX nodes that stand for it, such as a getitem.
    std::string note;
    int64_t unusedBytes = 0; ///< Of a library call's results that the graph never takes.

    DType dtype() const { return layout.dtype; }
    const Sizes& sizes() const { return layout.sizes; }
    int rank() const { return count(layout.sizes); }
    int64_t bytes() const { return layout.elements() * elementBytes(layout.dtype); }
    /// Whether it writes into memory that an earlier value owns.
    bool overwrites() const { return kind == Kind::Scatter || kind == Kind::Mutation; }
    /// Whether it is a scatter whose result can change with the order in which a GPU's threads run.
    bool dependsOnOrder() const;
    /// Whether a library makes it, or the graph's caller.
    bool isExternal() const {
        return kind == Kind::Input || kind == Kind::Library || kind == Kind::LibraryResult ||
               kind == Kind::Matmul;
    }
};

/// The elements that an op picks out of a tensor.
struct Subset {
    Sizes sizes;
    std::vector<SourceDimension> source;
    std::vector<int> dimensions;  ///< Along these, the position is the element of an index.
    std::vector<ValueId> indices; ///< Each has `sizes`.
    bool wrapsIndices = false;
};

/// What a scatter writes, and where.
struct Update {
    Subset selection;
    ValueId values = 0;
    std::optional<Reduction> merge;
};

/// An FX node that replaces part of a tensor, and so might work in place.
struct ScatterSite {
    NodeId node = 0;
    ValueId target = 0;
    std::vector<ValueId> sources; ///< What it reads while it writes.
    ValueId result = 0;
    bool canBePointwise = false;  ///< Unless it is in place, it is a choice for each element, and no scatter.
    std::optional<Update> update; ///< If that is all that it does.
};

/// What the graph returns in one position: a tensor, a number, or with neither, None.
struct ProgramOutput {
    std::optional<ValueId> value;
    std::optional<Scalar> number;
};

/// The graph's result counts only if a value, which is one bool, is true.
struct Assertion {
    ValueId holds = 0;
    std::string message;
};

struct Program {
    Graph graph;               ///< With its sizes bound.
    std::vector<Value> values; ///< Each after its operands.
    std::vector<ProgramOutput> outputs;
    std::vector<Assertion> assertions;
    std::vector<ScatterSite> scatters;
    std::map<ValueId, int64_t> sharedInputBytes; ///< Of each storage that several inputs lie in.
    std::map<NodeId, NodeId> erasedCopies; ///< For a scatter in an input, the copy_ that it made needless.
    std::map<NodeId, NodeId>
        foldedScatters; ///< For a scatter into a view, the one that does its work in place.

    const Value& operator[](ValueId id) const { return values.at(id); }
    /// The name of the FX node that the value stands for.
    const std::string& nameOf(ValueId id) const;
    /// The values that are needed once the graph has run: its outputs, then its assertions.
    std::vector<ValueId> results() const;
    bool multipliesInTf32(const Value& matmul) const {
        return graph.torch.allowsTf32 && values[matmul.operands[0]].dtype() == DType::F32;
    }
    /// Whether it is a reshape that does more than add or drop dimensions of size 1.
    bool regroups(const Value& value) const;
    /// The value that a chain of views starts from.
    ValueId baseOf(ValueId id) const;
    /// The value and all that it is computed from, in order.
    std::vector<ValueId> ancestorsOf(ValueId last) const;
    /// For each FX node, the values that it gives.
    std::vector<std::vector<ValueId>> resultsByNode() const;
    /// The bytes that the memory owned by `storage` must have.
    int64_t storageBytes(ValueId storage) const;
};

/// The type in which a reduction accumulates, given that of its operand.
DType accumulatorType(Reduction reduction, DType operand);

} // namespace fusebench
