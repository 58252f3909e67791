#include "core/compiler/codegen/cuda_expressions.h"

#include "core/support/containers.h"

#include <algorithm>
#include <cmath>

namespace fusebench {
namespace {

using Kind = Expr::Kind;

/// 1 + exp(x), as in a sigmoid. It is at least 1, and inexact by more than a fast reciprocal is.
bool isOnePlusExp(const LoopNest& nest, ExprId id) {
    const auto isSum = [&](int one) {
        const Expr& constant = nest[nest[id].operands[one]];
        return constant.kind == Kind::Constant && constant.scalar.real == 1 &&
               nest[nest[id].operands[1 - one]].appliesInF32("exp");
    };
    return nest[id].appliesInF32("add") && (isSum(0) || isSum(1));
}

/// Whether it, or its square, is only added to 1 or taken from it.
bool onlyMeetsOne(const LoopNest& nest, ExprId id, bool isSquare = false) {
    const auto isOne = [&](ExprId operand) {
        return nest[operand].kind == Kind::Constant && nest[operand].scalar.real == 1;
    };
    for (ExprId user = id + 1; user < count(nest.expressions()); ++user) {
        const Expr& each = nest[user];
        if (!contains(each.operands, id)) {
            continue;
        }
        const bool meetsOne = (each.appliesInF32("add") || each.appliesInF32("sub")) &&
                              std::ranges::any_of(each.operands, isOne);
        const bool squares = !isSquare && each.appliesInF32("mul") && each.operands[0] == each.operands[1];
        if (!meetsOne && !(squares && onlyMeetsOne(nest, user, true))) {
            return false;
        }
    }
    return std::ranges::count(nest.stores, id, &Store::expression) == 0;
}

/// Whether the value is one of that 16-bit type already, since it was only chosen among such.
bool needsNoRounding(const LoopNest& nest, ExprId id, DType half, int depth = 8) {
    const Expr& expression = nest[id];
    if (expression.dtype == half || expression.dtype == DType::Bool) {
        return true;
    }
    if (expression.kind == Kind::Constant) {
        return expression.dtype == DType::F32 && expression.scalar.to(half).real == expression.scalar.real;
    }
    const bool chooses =
        expression.kind == Kind::Cast || expression.kind == Kind::Choose ||
        (expression.kind == Kind::Apply &&
         contains(std::array{"where", "neg", "abs", "relu", "maximum", "minimum"}, expression.op->name));
    return chooses && expression.dtype == DType::F32 && depth > 0 &&
           std::ranges::all_of(expression.operands, [&](ExprId operand) {
               return needsNoRounding(nest, operand, half, depth - 1);
           });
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
        if (kernel.shape.reduces() ? kernel.shape.writesWholeRow(store)
                                   : !kernel.shape.followsAllRows(store)) {
            storesHalves_ = storesHalves_ && isHalf((*kernel.program)[store.value].dtype());
        }
    }
}

std::string CudaExpressions::render(ExprId id) {
    const Expr& expression = nest()[id];
    if (expression.kind == Kind::Cast && isHalf(expression.dtype) &&
        nest()[expression.operands[0]].dtype == DType::F32 &&
        needsNoRounding(nest(), expression.operands[0], expression.dtype)) {
        return operand(expression.operands[0]);
    }
    if (subtractsOwnMaximum(nest(), id)) {
        return call("subtractUnfused", id);
    }
    if (shiftOfExponential(nest(), id) && isOnlySummed(id)) {
        return call("expToSum", id);
    }
    if (shiftOfExponential(nest(), id) && storesHalves_) {
        return call("expOfNonPositive", id);
    }
    if (expression.appliesInF32("tanh") && storesHalves_) {
        return call(onlyMeetsOne(nest(), id) ? "tanhBesideOne" : "shortTanh", id);
    }
    if (expression.appliesInF32("erf") && storesHalves_ && onlyMeetsOne(nest(), id)) {
        return call("erfBesideOne", id);
    }
    if (expression.appliesInF32("sigmoid") && storesHalves_) {
        return call("shortSigmoid", id);
    }
    if (expression.appliesInF32("div") && storesHalves_ && isOnePlusExp(nest(), expression.operands[1])) {
        return call("divideByAtLeastOne", id);
    }
    if (expression.appliesInF32("reciprocal") && storesHalves_ &&
        isOnePlusExp(nest(), expression.operands[0])) {
        return "fb::divideByAtLeastOne(1, " + value(expression.operands[0]) + ")";
    }
    if (const auto position = comparedPosition(expression)) {
        const std::string other = value(expression.operands[1 - *position]);
        return applied(expression, {"fb::narrowPosition(" + other + ")",
                                    "(" + index(nest()[expression.operands[*position]].index) + ")"});
    }
    if (expression.appliesInF32("div") && sharesDivisor(id)) {
        const auto term = reducedBy(nest(), expression.operands[1], Accumulator::Sum);
        return call(storesHalves_ && term && shiftOfExponential(nest(), *term) ? "timesInverse"
                                                                               : "divideByShared",
                    id);
    }
    return ExpressionWriter::render(id);
}

std::optional<int> CudaExpressions::comparedPosition(const Expr& test) const {
    if (test.kind != Kind::Apply || (test.op->name != "eq" && test.op->name != "ne") ||
        kernel_.signature.needsWideIndices) {
        return std::nullopt;
    }
    for (const int side : {0, 1}) {
        const Expr& position = nest()[test.operands[side]];
        if (position.kind == Kind::Position && position.index.range().low >= 0 &&
            !variesInLanes_[test.operands[1 - side]]) {
            return side;
        }
    }
    return std::nullopt;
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
