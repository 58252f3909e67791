// A graph restated in a dozen primitives, with integer sizes and every conversion explicit. ATen's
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
};

/// Where one dimension of a Remap's operand is read: start + step * position[dimension].
struct SourceDimension {
    int dimension = -1; ///< -1 if it is read at `start` only.
    int64_t start = 0;
    int64_t step = 1;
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
        Remap,         ///< operands[0] at `source`: permute, expand, slice, flip and the like.
        Reshape,       ///< operands[0] in row-major order.
        Concatenate,   ///< Along dimensions[0].
        Gather,        ///< operands[0] along dimensions[0], at the positions in operands[1].
        Reduce,        ///< `reduction` over `dimensions`, which stay with size 1 if the ranks are equal.
        Mutation,      ///< operands[0], written over the input that `layout` and `storage` describe.
    };

    Kind kind = Kind::Input;
    NodeId node = 0;
    /// Its dtype and sizes, and where its elements lie if it is stored.
    View layout;
    /// The value that owns the memory: itself, unless it is a view, an aliased input or a mutation.
    ValueId storage = -1;
    bool isView = false;       ///< It needs no memory of its own: `layout` describes it within `storage`.
    bool isNodeResult = false; ///< It is what its FX node gives, not a step on the way there.
    bool hasType = true;       ///< False where the file does not say what a library call returns.
    std::vector<ValueId> operands;

    const PointwiseOp* op = nullptr;
    Scalar scalar; ///< A constant's value, or a variance's correction.
    Reduction reduction = Reduction::Sum;
    std::vector<int> dimensions;
    std::vector<SourceDimension> source;
    std::vector<NodeId> aliases; ///< Further FX nodes that stand for it, such as a getitem.
    std::string note;

    DType dtype() const { return layout.dtype; }
    const Sizes& sizes() const { return layout.sizes; }
    int rank() const { return count(layout.sizes); }
    int64_t bytes() const { return layout.elements() * elementBytes(layout.dtype); }
};

/// What the graph returns in one position: a tensor, a number, or with neither, None.
struct ProgramOutput {
    std::optional<ValueId> value;
    std::optional<Scalar> number;
};

struct Program {
    Graph graph;               ///< With its sizes bound.
    std::vector<Value> values; ///< Each after its operands.
    std::vector<ProgramOutput> outputs;

    const Value& operator[](ValueId id) const { return values.at(id); }
    /// The name of the FX node that the value stands for.
    const std::string& nameOf(ValueId id) const;
    /// The value that a chain of views starts from.
    ValueId baseOf(ValueId id) const;
    /// The bytes that the memory owned by `storage` must have.
    int64_t storageBytes(ValueId storage) const;
};

/// The type in which a reduction accumulates, given that of its operand.
DType accumulatorType(Reduction reduction, DType operand);

} // namespace fusebench
