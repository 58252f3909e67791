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

class Builder {
public:
    Builder(Program& program, const NodeResults& results, NodeId node)
        : program_(program), results_(results), node_(node) {}

    const Node& node() const { return program_.graph.nodes[node_]; }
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
    ValueId apply(std::string_view op, const std::vector<ValueId>& operands);
    ValueId remap(ValueId operand, const Sizes& sizes, const std::vector<SourceDimension>& source);
    ValueId reshape(ValueId operand, const Sizes& sizes);
    ValueId expand(ValueId operand, const Sizes& sizes);

private:
    Program& program_;
    const NodeResults& results_;
    NodeId node_;
};

/// A dimension from 0, given one that may count from the end. A scalar has one dimension to name.
int wrapDimension(int64_t dimension, int rank);

/// The source that reads every dimension in place.
std::vector<SourceDimension> identitySource(int rank);

// Each returns the node's results, or nothing if the op is not of its family.
std::optional<std::vector<ValueId>> decodePointwise(Builder& builder);
std::optional<std::vector<ValueId>> decodeView(Builder& builder);
std::optional<std::vector<ValueId>> decodeReduction(Builder& builder);
std::optional<std::vector<ValueId>> decodeCopy(Builder& builder);

} // namespace fusebench
