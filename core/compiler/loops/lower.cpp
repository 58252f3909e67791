#include "core/compiler/loops/lower.h"

#include "core/support/containers.h"

#include <limits>

namespace fusebench {
namespace {

using Position = std::vector<Index>;

class Lowering {
public:
    Lowering(const Program& program, const std::vector<bool>& stored) : program_(program), stored_(stored) {}

    LoweredValue run(ValueId id) {
        const Value& value = program_[id];
        nest_.axes = value.sizes();
        Position position(value.rank());
        for (int i = 0; i < value.rank(); ++i) {
            position[i] = nest_.axis(i);
        }
        const ExprId result = compute(id, position, {});
        nest_.stores.push_back(
            {id, linearAddress(position, value.layout.strides, value.layout.offset), result});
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
        nodes_.push_back(value.node);
        append(nodes_, value.aliases);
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
        case Value::Kind::Remap:
            return remap(value, position, mask);
        case Value::Kind::Reshape:
            return reshape(value, position, mask);
        case Value::Kind::Concatenate:
            return concatenate(value, value.operands, position, mask);
        case Value::Kind::Gather:
            return gather(value, position, mask);
        case Value::Kind::Reduce:
            return cast(reduce(value, position), value.dtype());
        default:
            throw InternalError("an input or a library call is not stored");
        }
    }

    ExprId constant(Scalar scalar) {
        return nest_.add({.kind = Expr::Kind::Constant, .dtype = scalar.dtype, .scalar = scalar});
    }

    ExprId apply(std::string_view op, ExprId a, ExprId b) {
        return nest_.add(
            {.kind = Expr::Kind::Apply, .dtype = nest_[a].dtype, .operands = {a, b}, .op = &pointwiseOp(op)});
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

    ExprId remap(const Value& value, const Position& position, const Mask& mask) {
        Position from;
        for (const SourceDimension& source : value.source) {
            from.push_back((source.dimension < 0 ? Index() : position[source.dimension] * source.step) +
                           source.start);
        }
        return read(value.operands[0], from, mask);
    }

    ExprId reshape(const Value& value, const Position& position, const Mask& mask) {
        const Sizes& sizes = program_[value.operands[0]].sizes();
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

    ExprId gather(const Value& value, Position position, const Mask& mask) {
        const int64_t extent = program_[value.operands[0]].sizes()[value.dimensions[0]];
        const ExprId index = cast(read(value.operands[1], position, mask), DType::I64);
        const ExprId checked = nest_.add({.kind = Expr::Kind::CheckedIndex,
                                          .dtype = DType::I64,
                                          .operands = {index},
                                          .mask = mask,
                                          .number = extent});
        position[value.dimensions[0]] = Index::loaded(checked, extent);
        return read(value.operands[0], position, mask);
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
        const ExprId total =
            length == 0 ? constant(emptyResult(value.reduction).to(dtype))
                        : accumulate(value.reduction, cast(read(value.operands[0], from, {}), dtype), axes);
        if (length == 0) {
            nest_.axes.resize(position.size());
        }
        if (value.reduction != Reduction::Mean && value.reduction != Reduction::Variance) {
            return total;
        }
        const double divisor = std::max(static_cast<double>(length) - value.scalar.asReal(), 0.0);
        return apply("div", total, constant(Scalar::ofReal(divisor).to(dtype)));
    }

    static Scalar emptyResult(Reduction reduction) {
        if (reduction == Reduction::VarianceMean) {
            return Scalar::ofReal(std::numeric_limits<double>::quiet_NaN());
        }
        return Scalar::ofInteger(reduction == Reduction::Product || reduction == Reduction::Min ? 1 : 0);
    }

    ExprId accumulate(Reduction reduction, ExprId element, const std::vector<int>& axes) {
        const bool isVariance = reduction == Reduction::Variance;
        if (axes.empty()) {
            return isVariance ? apply("sub", element, element) : element;
        }
        static const std::map<Reduction, Accumulator> accumulators{
            {Reduction::Sum, Accumulator::Sum},
            {Reduction::Mean, Accumulator::Sum},
            {Reduction::Product, Accumulator::Product},
            {Reduction::Max, Accumulator::Max},
            {Reduction::Min, Accumulator::Min},
            {Reduction::Variance, Accumulator::Moments},
            {Reduction::VarianceMean, Accumulator::Moments}};
        const DType dtype = nest_[element].dtype;
        const ExprId state = nest_.add({.kind = Expr::Kind::Reduce,
                                        .dtype = dtype,
                                        .operands = {element},
                                        .accumulator = accumulators.at(reduction),
                                        .axes = axes});
        return nest_.add(
            {.kind = Expr::Kind::Result, .dtype = dtype, .operands = {state}, .number = isVariance ? 1 : 0});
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

} // namespace fusebench
