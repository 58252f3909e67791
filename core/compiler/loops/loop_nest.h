// The loop IR: an N-dimensional domain, scalar expressions over it, and stores. It says what is
// computed, not how: flattening, tiling and splitting belong to codegen.
#pragma once

#include "core/compiler/loops/index.h"
#include "core/compiler/passes/program.h"

#include <map>
#include <span>
#include <unordered_map>

namespace fusebench {

/// A position in LoopNest::expressions().
using ExprId = int;

/// The running state of a reduction. A variance's has a count, a mean and a sum of squared deviations.
enum class Accumulator : std::uint8_t { Sum, Product, Max, Min, Moments, ArgMax, ArgMin };

constexpr auto enumNames(Accumulator) {
    return std::array{"Sum", "Product", "Max", "Min", "Moments", "ArgMax", "ArgMin"};
}

/// Conditions, each of which holds where its index is not negative.
using Mask = std::vector<Index>;

struct Expr {
    enum class Kind : std::uint8_t {
        Constant,     ///< `scalar`
        Position,     ///< `index` as a number.
        Load,         ///< Element `index` of the memory of `value`; zero outside `mask`.
        Apply,        ///< `op` on the operands.
        Cast,         ///< operands[0] as `dtype`. A cast to a 16-bit float rounds.
        Recode,       ///< See Value::Kind::Recode. With a `number` of 1, an 8-bit float saturates.
        Choose,       ///< operands[0] where `index` is not negative, else operands[1].
        CheckedIndex, ///< operands[0], which within `mask` must lie in [0, `number`).
        /// The state after `accumulator` has taken the operands over `axes`. `number` is not 0 for a matmul's
        /// sum, which hardware adds up in one long chain.
        Reduce,
        Scan,   ///< What `accumulator` has taken of operands[0] so far, as `index` runs through `axes`.
        Result, ///< Field `number` of a Reduce: 0 its value, mean or position, 1 the squared deviations.
    };

    static constexpr int64_t byMatmul = 1, byTf32Matmul = 2;

    Kind kind = Kind::Constant;
    DType dtype = DType::F32;
    std::vector<ExprId> operands;
    Index index;
    Mask mask;
    ValueId value = -1;
    const PointwiseOp* op = nullptr;
    Scalar scalar;
    Accumulator accumulator = Accumulator::Sum;
    std::vector<int> axes;
    int64_t number = 0;
    /// A Reduce over all of the nest's rows, for each column or in total; or over one side of a matmul's
    /// result. Its result is known only after the last row, so it serves nothing but stores of that shape.
    bool isCrosswise = false;

    bool isMatmulsSum() const { return kind == Kind::Reduce && number != 0; }
    bool appliesInF32(std::string_view name) const {
        return kind == Kind::Apply && dtype == DType::F32 && op->name == name;
    }
    /// Whether it is a load that needs no other expression's value.
    bool isDirectLoad() const { return kind == Kind::Load && dependencies().empty(); }
    /// The operands, and the expressions that the index and the mask use as loaded values.
    std::vector<ExprId> dependencies() const;
    /// Compares what is computed, so that equal expressions are kept once.
    bool operator<(const Expr& other) const;
    /// Of what is computed, but for indices and axes. `operandHashes` has those of the nest's expressions.
    uint64_t hash(std::span<const uint64_t> operandHashes) const;
};

struct Store {
    ValueId value = -1;
    Index address;
    ExprId expression = 0;
    /// For a scatter, whose address may repeat or be loaded: the number of the update.
    std::optional<Index> item;
    std::optional<Accumulator> merge; ///< With what is there already.

    /// An index that tells its executions apart.
    const Index& position() const { return item ? *item : address; }
    /// Its value, and what its address uses.
    std::vector<ExprId> dependencies() const;
};

class LoopNest {
public:
    Sizes axes; ///< The extent of each.
    std::vector<Store> stores;

    /// Returns the id of an equal expression if there is one. Dependencies have lower ids.
    ExprId add(Expr expression);
    const std::vector<Expr>& expressions() const { return expressions_; }
    const std::vector<uint64_t>& hashes() const { return hashes_; }
    void reserve(size_t expressions);
    const Expr& operator[](ExprId id) const { return expressions_.at(id); }
    Index axis(int id) const { return Index::axis(id, axes.at(id)); }

    /// The first value that an expression was found to be. Generated code names it after that.
    std::optional<ValueId> labelOf(ExprId id) const;
    void label(ExprId id, ValueId value) { labels_.emplace(id, value); }

    /// Makes all its reductions crosswise, so that it can join a nest with other rows.
    void turnCrosswise();
    /// The axes that its rows run along, in ascending order: those of any reduction that is not crosswise.
    std::vector<int> reducedAxes() const;
    int64_t extentOf(const std::vector<int>& ids) const;
    /// Counts through those axes, the last one fastest.
    Index positionIn(const std::vector<int>& ids) const;
    bool has(Expr::Kind kind) const;
    /// Visits every index and condition of the expressions and stores.
    void forEachIndex(const std::function<void(const Index&)>& visit) const;

private:
    std::vector<Expr> expressions_;
    std::vector<uint64_t> hashes_;
    std::unordered_multimap<uint64_t, ExprId> ids_;
    std::map<ExprId, ValueId> labels_;
};

/// Copies the stores of `from`, and what they need, into `to`. Axis i becomes axisMap[i].
/// `forward` may give an expression of `to` that stands in for a load.
void copyStores(const LoopNest& from, const std::vector<Index>& axisMap, LoopNest& to,
                const std::function<std::optional<ExprId>(const Expr& load)>& forward = {});

/// The nest that runs a matmul: its axes are the batch, the rows, the columns and the sum.
constexpr int batchAxis = 0, rowAxis = 1, columnAxis = 2, sumAxis = 3;

/// As many as one instruction of a tensor core takes.
constexpr int64_t fewRows = 16;

/// Whether a matmul has no more than those, and the lines of both its operands run along the sum, as a linear
/// layer's do in decoding.
bool multipliesFewRows(const LoopNest& matmul);

/// Adds a condition, unless it always holds.
Mask withCondition(Mask mask, const Index& condition);

} // namespace fusebench
