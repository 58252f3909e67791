#include "core/compiler/codegen/cuda_expressions.h"

#include <algorithm>
#include <cmath>

namespace fusebench {
namespace {

using Kind = Expr::Kind;

bool applies(const Expr& expression, std::string_view op) {
    return expression.kind == Kind::Apply && expression.dtype == DType::F32 && expression.op->name == op;
}

/// What the expression is the f32 maximum, or sum, of.
std::optional<ExprId> reducedBy(const LoopNest& nest, ExprId id, Accumulator accumulator) {
    if (nest[id].kind != Kind::Result || nest[id].dtype != DType::F32) {
        return std::nullopt;
    }
    const Expr& reduction = nest[nest[id].operands[0]];
    return reduction.accumulator == accumulator ? std::optional(reduction.operands[0]) : std::nullopt;
}

bool subtractsOwnMaximum(const LoopNest& nest, ExprId id) {
    return applies(nest[id], "sub") &&
           reducedBy(nest, nest[id].operands[1], Accumulator::Max) == nest[id].operands[0];
}

/// Whether the largest value in each row is 0, unless the row has a NaN.
bool peaksAtZero(const LoopNest& nest, ExprId id) {
    if (applies(nest[id], "mul") || applies(nest[id], "div")) {
        const Expr& factor = nest[nest[id].operands[1]];
        return factor.kind == Kind::Constant && factor.scalar.real > 0 &&
               peaksAtZero(nest, nest[id].operands[0]);
    }
    return subtractsOwnMaximum(nest, id);
}

/// Such an exponential is at most 1, and its sum is at least 1.
bool isShiftedExp(const LoopNest& nest, ExprId id) {
    return applies(nest[id], "exp") && peaksAtZero(nest, nest[id].operands[0]);
}

} // namespace

CudaExpressions::CudaExpressions(const KernelSpec& kernel, CodeWriter& code)
    : ExpressionWriter(*kernel.program, kernel.nest, kernel.signature, code), kernel_(kernel) {
    const auto usesLanes = [&](const Index& each) { return each.usesAxis(kernel.shape.laneAxis); };
    for (const Expr& expression : kernel.nest.expressions()) {
        variesInLanes_.push_back(usesLanes(expression.index) ||
                                 std::ranges::any_of(expression.mask, usesLanes) ||
                                 std::ranges::any_of(expression.dependencies(),
                                                     [&](ExprId id) -> bool { return variesInLanes_[id]; }));
    }
    for (const Store& store : kernel.nest.stores) {
        if (!kernel.shape.reduces() || kernel.shape.writesWholeRow(store)) {
            storesHalves_ = storesHalves_ && isHalf((*kernel.program)[store.value].dtype());
        }
    }
}

std::string CudaExpressions::render(ExprId id) {
    const Expr& expression = nest()[id];
    if (subtractsOwnMaximum(nest(), id)) {
        return call("subtractUnfused", id);
    }
    if (isShiftedExp(nest(), id) && isOnlySummed(id)) {
        return call("expToSum", id);
    }
    if (isShiftedExp(nest(), id) && storesHalves_) {
        return call("expOfNonPositive", id);
    }
    if (applies(expression, "tanh") && storesHalves_) {
        return call("shortTanh", id);
    }
    if (applies(expression, "div") && sharesDivisor(id)) {
        const auto term = reducedBy(nest(), expression.operands[1], Accumulator::Sum);
        return call(storesHalves_ && term && isShiftedExp(nest(), *term) ? "timesInverse" : "divideByShared",
                    id);
    }
    return ExpressionWriter::render(id);
}

std::string CudaExpressions::call(const char* function, ExprId id) {
    std::string arguments;
    for (const ExprId each : nest()[id].operands) {
        arguments += (arguments.empty() ? "" : ", ") + value(each);
    }
    return fmt::format("fb::{}({})", function, arguments);
}

bool CudaExpressions::isOnlySummed(ExprId id) const {
    const auto uses = [&](ExprId user) { return std::ranges::count(nest()[user].operands, id) > 0; };
    const auto usesOtherwise = [&](ExprId reduction) {
        return uses(reduction) && nest()[reduction].accumulator != Accumulator::Sum;
    };
    return pass_ != nullptr && std::ranges::any_of(pass_->reductions, uses) &&
           std::ranges::none_of(pass_->reductions, usesOtherwise) &&
           std::ranges::none_of(pass_->perElement, uses) &&
           std::ranges::count(pass_->stores, id, &Store::expression) == 0;
}

bool CudaExpressions::sharesDivisor(ExprId quotient) const {
    const ExprId divisor = nest()[quotient].operands[1];
    if (nest()[divisor].kind == Kind::Constant) {
        // The compiler itself turns a division by a power of two into one multiplication.
        int exponent = 0;
        return std::abs(std::frexp(nest()[divisor].scalar.real, &exponent)) != 0.5;
    }
    if (kernel_.shape.reduces()) {
        return kernel_.shape.variesInRow[quotient] && !kernel_.shape.variesInRow[divisor];
    }
    return kernel_.strategy.lanes > 1 && variesInLanes_[quotient] && !variesInLanes_[divisor];
}

} // namespace fusebench
