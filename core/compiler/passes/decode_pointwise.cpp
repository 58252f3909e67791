// Pointwise ops: PyTorch's type promotion, and the ops that are spelled in terms of table rows.
#include "core/compiler/passes/shapes.h"
#include "core/support/containers.h"

#include <cmath>
#include <map>

namespace fusebench {
namespace {

using Terms = std::vector<const Term*>;

/// Operands in their arithmetic type, and the type that the result is rounded to.
struct Promoted {
    std::vector<ValueId> operands;
    DType common = DType::F32;
};

DType commonType(const Builder& builder, const Terms& terms) {
    std::vector<PromotionOperand> operands;
    for (const Term* term : terms) {
        if (const auto number = term->number()) {
            operands.push_back({number->dtype, PromotionRank::PythonNumber});
            continue;
        }
        const Value& value = builder[builder.tensor(*term)];
        if (!isComputable(value.dtype())) {
            throw Unsupported("there is no arithmetic on " + nameOf(value.dtype()) + " yet");
        }
        operands.push_back(
            {value.dtype(), value.rank() == 0 ? PromotionRank::ZeroDimTensor : PromotionRank::Tensor});
    }
    return promote(operands);
}

Promoted promoteOperands(Builder& builder, const PointwiseOp& op, const Terms& terms) {
    DType common = op.rule == TypeRule::Logical ? DType::Bool : commonType(builder, terms);
    if (op.rule == TypeRule::ToFloat && !isFloating(common)) {
        common = DType::F32;
    }
    // For the four basic operations on 16-bit floats, eager PyTorch keeps a Python number in f32. So does
    // Inductor with a tensor of no dimensions, such as a count that f16 cannot hold.
    const bool keepsNumbers =
        contains(std::array{"add", "sub", "mul", "div", "floor_divide", "fma"}, op.name);
    const DType arithmetic = arithmeticType(common);
    Promoted promoted{{}, common};
    for (const Term* term : terms) {
        const auto number = term->number();
        const bool isScalar = number || builder[builder.tensor(*term)].rank() == 0;
        const DType first = keepsNumbers && isScalar && isFloating(common) ? arithmetic : common;
        promoted.operands.push_back(
            number ? builder.constant(number->to(first).to(arithmetic))
                   : builder.convert(builder.convert(builder.tensor(*term), first), arithmetic));
    }
    return promoted;
}

/// The first `arity` arguments. Anything else must be one of the `understood` keywords.
Terms operandsOf(const Builder& builder, int arity, const std::vector<std::string>& understood = {}) {
    const auto& arguments = builder.node().arguments;
    Terms terms;
    for (const Term& argument : arguments) {
        const bool isKeyword = argument.is(Term::Kind::Keyword);
        if (isKeyword ? !contains(understood, argument.text) : count(terms) == arity && understood.empty()) {
            throw Unsupported("its argument " + argument.toString() + " is not understood");
        }
        if (!isKeyword && count(terms) < arity) {
            terms.push_back(&argument);
        }
    }
    if (count(terms) != arity) {
        throw Unsupported("it has too few operands");
    }
    return terms;
}

ValueId plain(Builder& builder, std::string_view name, const Terms& terms) {
    const PointwiseOp& op = pointwiseOp(name);
    const auto [operands, common] = promoteOperands(builder, op, terms);
    const ValueId result =
        builder.apply(name == "bitwise_not" && common == DType::Bool ? "logical_not" : name, operands);
    return op.rule == TypeRule::ToBool ? result : builder.convert(result, common);
}

/// add, sub and rsub scale one operand by alpha.
ValueId addScaled(Builder& builder, const std::string& name) {
    Terms terms = operandsOf(builder, 2, {"alpha"});
    if (name == "rsub") {
        std::swap(terms[0], terms[1]);
    }
    const PointwiseOp& op = pointwiseOp(name == "add" ? "add" : "sub");
    auto [operands, common] = promoteOperands(builder, op, terms);
    const Scalar alpha = builder.number(2, "alpha", Scalar::ofInteger(1));
    if (alpha.asReal() != 1) {
        operands[1] = builder.apply("mul", {operands[1], builder.constant(alpha.to(arithmeticType(common)))});
    }
    return builder.convert(builder.apply(op.name, operands), common);
}

ValueId divide(Builder& builder) {
    const Terms terms = operandsOf(builder, 2, {"rounding_mode"});
    const Term* mode = builder.find(2, "rounding_mode");
    const bool onIntegers = !isFloating(commonType(builder, terms));
    if (mode == nullptr) {
        return plain(builder,
                     onIntegers && builder.node().target.starts_with("prims.") ? "trunc_divide" : "div",
                     terms);
    }
    if (mode->text != "floor" && mode->text != "trunc") {
        throw Unsupported("the rounding mode " + mode->toString() + " is unknown");
    }
    if (mode->text == "floor" || onIntegers) {
        return plain(builder, mode->text + "_divide", terms);
    }
    const ValueId quotient = plain(builder, "div", terms);
    const DType common = builder[quotient].dtype();
    return builder.convert(builder.apply("trunc", {builder.convert(quotient, arithmeticType(common))}),
                           common);
}

/// Like PyTorch, spells the usual exponents out: pow() is slow, and differs at -0 and -inf.
ValueId power(Builder& builder) {
    const Terms terms = operandsOf(builder, 2);
    const auto [operands, common] = promoteOperands(builder, pointwiseOp("pow"), terms);
    const ValueId base = operands[0];
    const double exponent = terms[1]->number().value_or(Scalar()).asReal();
    const auto square = [&] { return builder.apply("mul", {base, base}); };
    const std::map<double, const char*> roots{{0.5, "sqrt"}, {-0.5, "rsqrt"}, {-1, "reciprocal"}};
    ValueId result = 0;
    if (exponent == 1) {
        result = builder.copy(base, arithmeticType(common));
    } else if (exponent == 2 || exponent == 3) {
        result = exponent == 2 ? square() : builder.apply("mul", {square(), base});
    } else if (isFloating(common) && exponent == -2) {
        result = builder.apply("reciprocal", {square()});
    } else if (isFloating(common) && !std::isnan(exponent) && roots.contains(exponent)) {
        result = builder.apply(roots.at(exponent), {base});
    } else {
        result = builder.apply("pow", operands);
    }
    return builder.convert(result, common);
}

ValueId clamp(Builder& builder) {
    Terms terms{&builder.argument(0, "self")};
    std::vector<const char*> ops;
    for (const bool isLower : {true, false}) {
        if (const Term* bound = isLower ? builder.find(1, "min") : builder.find(2, "max")) {
            terms.push_back(bound);
            ops.push_back(isLower ? "maximum" : "minimum");
        }
    }
    const auto [operands, common] = promoteOperands(builder, pointwiseOp("maximum"), terms);
    ValueId result = builder.copy(operands[0], arithmeticType(common));
    for (size_t i = 0; i < ops.size(); ++i) {
        result = builder.apply(ops[i], {result, operands[i + 1]});
    }
    return builder.convert(result, common);
}

ValueId where(Builder& builder) {
    const Terms terms = operandsOf(builder, 3);
    const ValueId condition = builder.convert(builder.tensor(*terms[0]), DType::Bool);
    const auto [operands, common] = promoteOperands(builder, pointwiseOp("where"), {terms[1], terms[2]});
    return builder.convert(builder.apply("where", {condition, operands[0], operands[1]}), common);
}

/// addcmul and addcdiv
ValueId addProduct(Builder& builder) {
    const bool divides = builder.node().opName() == "addcdiv";
    const auto [operands, common] =
        promoteOperands(builder, pointwiseOp(divides ? "div" : "mul"), operandsOf(builder, 3, {"value"}));
    const ValueId term = builder.apply(divides ? "div" : "mul", {operands[1], operands[2]});
    const ValueId scaled = builder.apply("mul", term, builder.number(3, "value", Scalar::ofInteger(1)));
    return builder.convert(builder.apply("add", {operands[0], scaled}), common);
}

/// Like PyTorch, starts from the nearer end, so that both ends are exact.
ValueId interpolate(Builder& builder) {
    const auto [operands, common] = promoteOperands(builder, pointwiseOp("div"), operandsOf(builder, 3));
    const ValueId weight = operands[2];
    const ValueId isNear = builder.apply("lt", builder.apply("abs", {weight}), Scalar::ofReal(0.5));
    const ValueId share = builder.where(isNear, weight, builder.apply("sub", weight, 1));
    const ValueId step = builder.apply("mul", {builder.apply("sub", {operands[1], operands[0]}), share});
    return builder.convert(builder.apply("add", {builder.where(isNear, operands[0], operands[1]), step}),
                           common);
}

ValueId gate(Builder& builder) {
    const ValueId both = builder.tensor(0);
    const int dimension = dimensionOf(builder, both, builder.integer(1, "dim", -1));
    const int64_t half = builder.sizes(both)[dimension] / 2;
    const ValueId share =
        builder.apply("sigmoid", {builder.widen(sliced(builder, both, dimension, half, half))});
    const ValueId product =
        builder.apply("mul", {builder.widen(sliced(builder, both, dimension, 0, half)), share});
    return builder.convert(product, builder[both].dtype());
}

std::string tableName(const Node& node) {
    static const std::map<std::string, std::string> synonyms{{"clamp_min", "maximum"},
                                                             {"clamp_max", "minimum"},
                                                             {"true_divide", "div"},
                                                             {"sgn", "sign"},
                                                             {"__and__", "bitwise_and"},
                                                             {"__or__", "bitwise_or"},
                                                             {"__xor__", "bitwise_xor"},
                                                             {"__lshift__", "bitwise_left_shift"},
                                                             {"__rshift__", "bitwise_right_shift"}};
    std::string name = node.opName();
    if ((name == "max" || name == "min") && node.overload() == "other") {
        return name + "imum";
    }
    return synonyms.contains(name) ? synonyms.at(name) : name;
}

} // namespace

std::optional<Results> decodePointwise(Builder& builder) {
    const std::string name = tableName(builder.node());
    static const std::map<std::string, ValueId (*)(Builder&)> special{
        {"addcmul", addProduct}, {"addcdiv", addProduct}, {"lerp", interpolate}, {"div", divide},
        {"pow", power},          {"clamp", clamp},        {"where", where},      {"glu", gate}};
    if (special.contains(name)) {
        return std::vector{special.at(name)(builder)};
    }
    if (name == "add" || name == "sub" || name == "rsub") {
        return std::vector{addScaled(builder, name)};
    }
    if (const PointwiseOp* op = findPointwiseOp(name)) {
        return std::vector{plain(builder, name, operandsOf(builder, op->arity))};
    }
    return std::nullopt;
}

} // namespace fusebench
