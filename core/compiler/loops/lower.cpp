#include "core/compiler/loops/lower.h"

#include "core/support/containers.h"

#include <limits>

namespace fusebench {
namespace {

using Position = std::vector<Index>;

Accumulator accumulatorOf(Reduction reduction) {
    static const std::map<Reduction, Accumulator> accumulators{
        {Reduction::Sum, Accumulator::Sum},
        {Reduction::Mean, Accumulator::Sum},
        {Reduction::Product, Accumulator::Product},
        {Reduction::Max, Accumulator::Max},
        {Reduction::Min, Accumulator::Min},
        {Reduction::Variance, Accumulator::Moments},
        {Reduction::VarianceMean, Accumulator::Moments},
        {Reduction::ArgMax, Accumulator::ArgMax},
        {Reduction::ArgMin, Accumulator::ArgMin}};
    return accumulators.at(reduction);
}

/// For sizes that differ only by dimensions of 1. It needs no division, also where a position is out of
/// range.
Position withOnesMoved(const Position& position, const Sizes& before, const Sizes& after) {
    Position moved(after.size());
    for (size_t to = 0, from = 0; to < after.size(); ++to) {
        if (after[to] != 1) {
            while (before[from] == 1) {
                ++from;
            }
            moved[to] = position[from++];
        }
    }
    return moved;
}

class Lowering {
public:
    Lowering(const Program& program, const std::vector<bool>& stored) : program_(program), stored_(stored) {}

    LoweredValue run(ValueId id) {
        const Value& value = program_[id];
        const bool scatters = value.kind == Value::Kind::Scatter;
        nest_.axes = scatters ? program_[value.operands[1]].sizes() : value.sizes();
        Position position(nest_.axes.size());
        for (int i = 0; i < count(position); ++i) {
            position[i] = nest_.axis(i);
        }
        Store store{.value = id, .expression = compute(id, position, {})};
        if (scatters) {
            store.item = linearAddress(position, View::contiguous(value.dtype(), nest_.axes).strides);
            store.merge = value.accumulates ? std::optional(accumulatorOf(value.reduction)) : std::nullopt;
            position = selected(value, position, {});
        }
        store.address = linearAddress(position, value.layout.strides, value.layout.offset);
        nest_.stores.push_back(std::move(store));
        sortUnique(nodes_);
        return {std::move(nest_), std::move(nodes_)};
    }

private:
    /// The element at `position`. Outside `mask` the position may be out of range, and the result is unused.
    ExprId read(ValueId id, const Position& position, const Mask& mask) {
        const Value& value = program_[id];
        const auto key = std::tuple(id, position, mask);
        if (const auto found = known_.find(key); found != known_.end()) {
            return found->second;
        }
        const ExprId result =
            stored_[id]
                ? nest_.add({.kind = Expr::Kind::Load,
                             .dtype = value.dtype(),
                             .index = linearAddress(position, value.layout.strides, value.layout.offset),
                             .mask = mask,
                             .value = id})
                : compute(id, position, mask);
        known_.emplace(key, result);
        return result;
    }

    ExprId compute(ValueId id, const Position& position, const Mask& mask) {
        const Value& value = program_[id];
        append(nodes_, nodesRunFor(program_, id));
        const ExprId result = expressionFor(value, position, mask);
        if (value.isNodeResult && !value.isView) {
            nest_.label(result, id);
        }
        return result;
    }

    ExprId expressionFor(const Value& value, const Position& position, const Mask& mask) {
        switch (value.kind) {
        case Value::Kind::Constant:
            return constant(value.scalar);
        case Value::Kind::Iota:
            return nest_.add({.kind = Expr::Kind::Position, .dtype = DType::I64, .index = position[0]});
        case Value::Kind::Pointwise:
            return pointwise(value, position, mask);
        case Value::Kind::Convert:
        case Value::Kind::Mutation:
            return cast(read(value.operands[0], position, mask), value.dtype());
        case Value::Kind::Recode:
            return nest_.add(
                {.kind = Expr::Kind::Recode,
                 .dtype = value.dtype(),
                 .operands = {read(value.operands[0], position, mask)},
                 .number = value.dtype() == DType::F8E4M3 && program_.graph.torch.saturatesFloat8 ? 1 : 0});
        case Value::Kind::Remap:
        case Value::Kind::Gather:
            return read(value.operands[0], selected(value, position, mask), mask);
        case Value::Kind::Reshape:
            return reshape(value, position, mask);
        case Value::Kind::Concatenate:
            return concatenate(value, value.operands, position, mask);
        case Value::Kind::Reduce:
            return cast(value.isUnrolled ? reduceUnrolled(value, position, mask) : reduce(value, position),
                        value.dtype());
        case Value::Kind::Scan:
            return cast(scan(value, position), value.dtype());
        case Value::Kind::Matmul:
            return cast(matmul(value, position), value.dtype());
        case Value::Kind::Scatter:
            return read(value.operands[1], position, mask);
        default:
            throw InternalError("an input or a library call is not stored");
        }
    }

    ExprId constant(Scalar scalar) {
        return nest_.add({.kind = Expr::Kind::Constant, .dtype = scalar.dtype, .scalar = scalar});
    }

    ExprId apply(std::string_view name, const std::vector<ExprId>& operands) {
        const PointwiseOp& op = pointwiseOp(name);
        return nest_.add({.kind = Expr::Kind::Apply,
                          .dtype = op.rule == TypeRule::ToBool ? DType::Bool : nest_[operands.back()].dtype,
                          .operands = operands,
                          .op = &op});
    }

    ExprId cast(ExprId operand, DType dtype) {
        const Expr& from = nest_[operand];
        if (from.dtype == dtype) {
            return operand;
        }
        if (from.kind == Expr::Kind::Constant) {
            return constant(from.scalar.to(dtype));
        }
        return nest_.add({.kind = Expr::Kind::Cast, .dtype = dtype, .operands = {operand}});
    }

    ExprId pointwise(const Value& value, const Position& position, const Mask& mask) {
        Expr expression{.kind = Expr::Kind::Apply, .dtype = value.dtype(), .op = value.op};
        for (const ValueId operand : value.operands) {
            const Sizes& sizes = program_[operand].sizes();
            Position broadcast(position.end() - count(sizes), position.end());
            for (size_t i = 0; i < sizes.size(); ++i) {
                broadcast[i] = sizes[i] == 1 ? Index() : broadcast[i];
            }
            expression.operands.push_back(read(operand, broadcast, mask));
        }
        return nest_.add(std::move(expression));
    }

    /// Where a view or a gather reads its first operand, and where a scatter writes it.
    Position selected(const Value& value, const Position& position, const Mask& mask) {
        Position from;
        for (const SourceDimension& source : value.source) {
            Index& index = from.emplace_back(source.start);
            for (const auto& [dimension, step] : source.steps) {
                index = index + position[dimension] * step;
            }
        }
        for (size_t operand = value.operands.size() - value.dimensions.size();
             const int dimension : value.dimensions) {
            const ExprId index = cast(read(value.operands[operand++], position, mask), DType::I64);
            from[dimension] =
                checked(index, program_[value.operands[0]].sizes()[dimension], value.wrapsIndices, mask);
        }
        return from;
    }

    Index checked(ExprId index, int64_t extent, bool wraps, const Mask& mask) {
        // An index that the graph counts out itself needs neither a load nor a check.
        const Expr::Kind kind = nest_[index].kind;
        if (Index known = kind == Expr::Kind::Position ? nest_[index].index : nest_[index].scalar.integer;
            (kind == Expr::Kind::Position || kind == Expr::Kind::Constant) && known.range().low >= 0 &&
            known.range().high < extent) {
            return known;
        }
        if (wraps) {
            index = apply("where", {apply("lt", {index, constant(Scalar())}),
                                    apply("add", {index, constant(Scalar::ofInteger(extent))}), index});
        }
        return Index::loaded(nest_.add({.kind = Expr::Kind::CheckedIndex,
                                        .dtype = DType::I64,
                                        .operands = {index},
                                        .mask = mask,
                                        .number = extent}),
                             extent);
    }

    ExprId reshape(const Value& value, const Position& position, const Mask& mask) {
        const Sizes& sizes = program_[value.operands[0]].sizes();
        if (!program_.regroups(value)) {
            return read(value.operands[0], withOnesMoved(position, value.sizes(), sizes), mask);
        }
        const Sizes strides = View::contiguous(value.dtype(), sizes).strides;
        const Index flat = linearAddress(position, View::contiguous(value.dtype(), value.sizes()).strides);
        Position from;
        Index above; // The position in all outer dimensions together.
        for (size_t i = 0; i < sizes.size(); ++i) {
            const Index through = sizes[i] == 1 ? above : flat.floorDiv(strides[i]);
            from.push_back(through - above * sizes[i]);
            above = through;
        }
        return read(value.operands[0], from, mask);
    }

    /// Halves the pieces each time, so that nesting and masks stay shallow for long lists.
    ExprId concatenate(const Value& value, std::span<const ValueId> pieces, Position position,
                       const Mask& mask) {
        if (pieces.size() == 1) {
            return read(pieces[0], position, mask);
        }
        const int dimension = value.dimensions[0];
        const auto front = pieces.first(pieces.size() / 2);
        int64_t length = 0;
        for (const ValueId piece : front) {
            length += program_[piece].sizes()[dimension];
        }
        const Index inBack = position[dimension] - length;
        const Index inFront = inBack * -1 - 1;
        std::vector<ExprId> choices;
        if (inFront.range().high >= 0) {
            choices.push_back(concatenate(value, front, position, withCondition(mask, inFront)));
        }
        if (inBack.range().high >= 0) {
            position[dimension] = inBack;
            choices.push_back(
                concatenate(value, pieces.subspan(front.size()), position, withCondition(mask, inBack)));
        }
        return choices.size() == 1 ? choices[0]
                                   : nest_.add({.kind = Expr::Kind::Choose,
                                                .dtype = value.dtype(),
                                                .operands = choices,
                                                .index = inFront});
    }

    ExprId scan(const Value& value, const Position& position) {
        const int axis = value.dimensions[0];
        const DType dtype = accumulatorType(value.reduction, program_[value.operands[0]].dtype());
        const ExprId element = cast(read(value.operands[0], position, {}), dtype);
        return nest_.axes[axis] == 1 ? element
                                     : nest_.add({.kind = Expr::Kind::Scan,
                                                  .dtype = dtype,
                                                  .operands = {element},
                                                  .index = position[axis],
                                                  .accumulator = accumulatorOf(value.reduction),
                                                  .axes = {axis}});
    }

    ExprId matmul(const Value& value, const Position& position) {
        const DType dtype = arithmeticType(value.dtype());
        const auto element = [&](size_t operand, const Position& at) {
            return cast(read(value.operands[operand], at, {}), dtype);
        };
        const auto scaled = [&](ExprId term, double factor) {
            return factor == 1 ? term : apply("mul", {term, constant(Scalar::ofReal(factor).to(dtype))});
        };
        nest_.axes.push_back(program_[value.operands[0]].sizes()[2]);
        const Index k = nest_.axis(sumAxis);
        ExprId sum = apply(
            "mul", {element(0, {position[0], position[1], k}), element(1, {position[0], k, position[2]})});
        if (nest_.axes[sumAxis] > 1) {
            const int64_t unit = program_.multipliesInTf32(value) ? Expr::byTf32Matmul : Expr::byMatmul;
            sum = resultOf({.operands = {sum}, .axes = {sumAxis}, .number = unit}, dtype);
        }
        sum = scaled(sum, value.scalar.real);
        return value.operands.size() < 3 ? sum
                                         : apply("add", {sum, scaled(element(2, position), value.beta)});
    }

    /// The reduced dimensions are the last ones, and positions rise along them.
    ExprId reduceUnrolled(const Value& value, const Position& position, const Mask& mask) {
        const Value& operand = program_[value.operands[0]];
        const DType dtype = accumulatorType(value.reduction, operand.dtype());
        std::optional<ExprId> total;
        std::vector<std::pair<ExprId, ExprId>> places; // Each with its element.
        forEachPosition(
            {operand.sizes().begin() + value.rank(), operand.sizes().end()}, [&](const Sizes& within) {
                Position from = position;
                from.insert(from.end(), within.begin(), within.end());
                const ExprId element = cast(read(value.operands[0], from, mask), dtype);
                if (value.reduction == Reduction::ArgMax) {
                    places.emplace_back(read(value.operands[1], from, mask), element);
                }
                total = total
                            ? apply(value.reduction == Reduction::Sum ? "add" : "maximum", {*total, element})
                            : element;
            });
        return places.empty() ? total.value() : firstPlaceOf(total.value(), places);
    }

    /// As fb::ArgMax decides: a NaN wins, and padding, which has the highest place, does not.
    ExprId firstPlaceOf(ExprId largest, const std::vector<std::pair<ExprId, ExprId>>& places) {
        const ExprId nowhere = constant(Scalar::ofInteger(std::numeric_limits<int64_t>::max()));
        ExprId winner = places.back().first;
        for (auto each = places.rbegin() + 1; each != places.rend(); ++each) {
            const auto [place, element] = *each;
            const ExprId isLargest =
                apply("logical_or", {apply("eq", {element, largest}), apply("isnan", {element})});
            winner = apply("where",
                           {apply("logical_and", {isLargest, apply("ne", {place, nowhere})}), place, winner});
        }
        return winner;
    }

    /// The reduction in its accumulator's type. It adds the reduced axes to the nest.
    ExprId reduce(const Value& value, const Position& position) {
        const Value& operand = program_[value.operands[0]];
        const DType dtype = accumulatorType(value.reduction, operand.dtype());
        Position from;
        std::vector<int> axes;
        int64_t length = 1;
        for (int i = 0, next = 0; i < operand.rank(); ++i) {
            if (!contains(value.dimensions, i)) {
                from.push_back(position[value.rank() == operand.rank() ? i : next++]);
                continue;
            }
            length *= operand.sizes()[i];
            if (operand.sizes()[i] > 1) {
                axes.push_back(count(nest_.axes));
                nest_.axes.push_back(operand.sizes()[i]);
            }
            from.push_back(operand.sizes()[i] > 1 ? nest_.axis(axes.back()) : Index());
        }
        std::vector<ExprId> elements;
        for (size_t i = 0; i < value.operands.size() && length > 0; ++i) {
            elements.push_back(cast(read(value.operands[i], from, {}), i == 0 ? dtype : DType::I64));
        }
        const ExprId total = length == 0 ? constant(emptyResult(value.reduction).to(dtype))
                                         : accumulate(value.reduction, elements, axes);
        if (length == 0) {
            nest_.axes.resize(position.size());
        }
        if (value.reduction != Reduction::Mean && value.reduction != Reduction::Variance) {
            return total;
        }
        const double divisor = std::max(static_cast<double>(length) - value.scalar.asReal(), 0.0);
        return apply("div", {total, constant(Scalar::ofReal(divisor).to(dtype))});
    }

    static Scalar emptyResult(Reduction reduction) {
        if (reduction == Reduction::VarianceMean) {
            return Scalar::ofReal(std::numeric_limits<double>::quiet_NaN());
        }
        return Scalar::ofInteger(reduction == Reduction::Product || reduction == Reduction::Min ? 1 : 0);
    }

    ExprId accumulate(Reduction reduction, const std::vector<ExprId>& elements,
                      const std::vector<int>& axes) {
        const bool isVariance = reduction == Reduction::Variance;
        if (axes.empty()) {
            return isVariance ? apply("sub", {elements[0], elements[0]}) : elements.back();
        }
        return resultOf({.operands = elements, .accumulator = accumulatorOf(reduction), .axes = axes},
                        nest_[elements.back()].dtype, isVariance ? 1 : 0);
    }

    ExprId resultOf(Expr reduction, DType dtype, int field = 0) {
        reduction.kind = Expr::Kind::Reduce;
        reduction.dtype = nest_[reduction.operands[0]].dtype;
        return nest_.add({.kind = Expr::Kind::Result,
                          .dtype = dtype,
                          .operands = {nest_.add(std::move(reduction))},
                          .number = field});
    }

    const Program& program_;
    const std::vector<bool>& stored_;
    LoopNest nest_;
    std::vector<NodeId> nodes_;
    std::map<std::tuple<ValueId, Position, Mask>, ExprId> known_;
};

} // namespace

LoweredValue lowerValue(const Program& program, const std::vector<bool>& stored, ValueId id) {
    return Lowering(program, stored).run(id);
}

LoopNest lowerMatmul(const Program& program, ValueId id) {
    std::vector<bool> stored(id);
    for (const ValueId operand : program[id].operands) {
        stored[program.baseOf(operand)] = true;
    }
    return lowerValue(program, stored, id).nest;
}

std::vector<NodeId> nodesRunFor(const Program& program, ValueId id) {
    std::vector<NodeId> nodes = program[id].aliases;
    if (!program[id].isView || program[program.baseOf(id)].node != program[id].node) {
        nodes.push_back(program[id].node);
    }
    return nodes;
}

} // namespace fusebench
