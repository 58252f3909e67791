// Reads one FX node's arguments and appends primitives for it. The decode_*.cpp files use it.
#pragma once

#include "core/compiler/passes/program.h"

#include <stdexcept>

namespace fusebench {

/// The node cannot be compiled. It becomes a library call, and the message is shown with it.
class Unsupported : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// What each FX node gave: one value, several (for getitem to pick from), or none.
using NodeResults = std::vector<std::vector<ValueId>>;

using Results = std::vector<ValueId>;

class Builder {
public:
    /// `isInPlace` lets a scatter write into its target itself.
    Builder(Program& program, const NodeResults& results, NodeId node, bool isInPlace = false)
        : program_(program), results_(results), id_(node), node_(&program.graph.nodes[node]),
          isInPlace_(isInPlace) {}

    /// For one part of this node's work, described by a node that must outlive the result.
    Builder forPart(const Node& part) const;

    const Node& node() const { return *node_; }
    bool isInPlace() const { return isInPlace_; }
    Program& program() const { return program_; }
    NodeId nodeId() const { return id_; }
    /// The reference dies when a value is added.
    const Value& operator[](ValueId id) const { return program_[id]; }
    Sizes sizes(ValueId id) const { return program_[id].sizes(); }

    // Arguments, by position or keyword. Each throws Unsupported if it is not of the expected sort.
    const Term* find(int position, std::string_view keyword) const;
    const Term& argument(int position, std::string_view keyword) const;
    ValueId tensor(const Term& term) const;
    ValueId tensor(int position, std::string_view keyword = "self") const;
    Scalar number(int position, std::string_view keyword, std::optional<Scalar> fallback = {}) const;
    int64_t integer(int position, std::string_view keyword, std::optional<int64_t> fallback = {}) const;
    /// A list of integers. One integer counts as a list; an absent argument as an empty one.
    Sizes integers(int position, std::string_view keyword) const;
    std::optional<DType> dtype(int position = -1) const;

    // Primitives.
    /// Appends a value. Unless it has a storage already, it owns its memory.
    ValueId add(Value value);
    ValueId constant(Scalar scalar, const Sizes& sizes = {});
    /// The same value if it has that dtype already.
    ValueId convert(ValueId operand, DType dtype);
    /// A new value, laid out as the operand is unless `strides` give another order.
    ValueId copy(ValueId operand, DType dtype, const std::optional<Sizes>& strides = {});
    /// The operand in its arithmetic type.
    ValueId widen(ValueId operand) { return convert(operand, arithmeticType(program_[operand].dtype())); }
    ValueId apply(std::string_view op, const std::vector<ValueId>& operands);
    /// With a second operand that is a number, in the type of the first.
    ValueId apply(std::string_view op, ValueId operand, Scalar number);
    ValueId apply(std::string_view op, ValueId operand, int64_t number) {
        return apply(op, operand, Scalar::ofInteger(number));
    }
    /// A choice between two values of any one type.
    ValueId where(ValueId condition, ValueId yes, ValueId no);
    ValueId remap(ValueId operand, const Sizes& sizes, const std::vector<SourceDimension>& source);
    ValueId reshape(ValueId operand, const Sizes& sizes);
    ValueId expand(ValueId operand, const Sizes& sizes);
    /// `model` says which reduction it is, of what, and over which dimensions.
    ValueId reduce(Value model, DType dtype, bool keepsDimensions);

private:
    bool hasTorchLayout(const Value& value) const;

    Program& program_;
    const NodeResults& results_;
    NodeId id_;
    const Node* node_;
    bool isInPlace_;
};

/// A dimension from 0, given one that may count from the end. A scalar has one dimension to name.
int wrapDimension(int64_t dimension, int rank);

/// The source that reads every dimension in place.
std::vector<SourceDimension> identitySource(int rank);

Sizes broadcast(Sizes a, Sizes b);

/// The node's results. Throws Unsupported if no family has its op.
Results decodeOp(Builder& builder);

// Each returns the node's results, or nothing if the op is not of its family.
std::optional<Results> decodePointwise(Builder& builder);
std::optional<Results> decodeView(Builder& builder);
std::optional<Results> decodeReduction(Builder& builder);
std::optional<Results> decodeCopy(Builder& builder);
std::optional<Results> decodeGather(Builder& builder);
std::optional<Results> decodeScatter(Builder& builder);
std::optional<Results> decodePool(Builder& builder);
std::optional<Results> decodeMatmul(Builder& builder);
std::optional<Results> decodeRandom(Builder& builder);
std::optional<Results> decodeForeach(Builder& builder);

/// For a family that is a table of ops by name.
template <class Result>
std::optional<Results> decodeBy(const std::map<std::string, Result (*)(Builder&)>& ops, Builder& builder) {
    const auto found = ops.find(builder.node().opName());
    return found == ops.end() ? std::nullopt : std::optional(Results{found->second(builder)});
}

} // namespace fusebench
