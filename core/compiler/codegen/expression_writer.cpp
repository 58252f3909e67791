#include "core/compiler/codegen/expression_writer.h"

#include "core/formats/python/python_expression.h"
#include "core/support/text.h"

#include <cmath>

namespace fusebench {
namespace {

using Kind = Expr::Kind;

/// Whether the text has no operator outside its brackets.
bool isPrimary(std::string_view text) {
    int depth = 0;
    for (const char c : text) {
        depth += c == '(' || c == '[' ? 1 : (c == ')' || c == ']' ? -1 : 0);
        if (c == ' ' && depth == 0) {
            return false;
        }
    }
    return !text.starts_with('-');
}

bool isWidening(const LoopNest& nest, const Expr& expression) {
    return expression.kind == Kind::Cast && expression.dtype == DType::F32 &&
           isHalf(nest[expression.operands[0]].dtype);
}

} // namespace

ExpressionWriter::ExpressionWriter(const Program& program, const LoopNest& nest, const Signature& signature,
                                   CodeWriter& code)
    : program_(program), nest_(nest), signature_(signature), code_(code),
      uses_(nest.expressions().size(), 0) {
    for (const Parameter& parameter : signature.parameters) {
        pointers_.push_back(
            names_.fresh((parameter.isWritten ? "out_" : "in_") + program.nameOf(parameter.value)));
    }
    for (const Expr& expression : nest.expressions()) {
        for (const ExprId dependency : expression.dependencies()) {
            ++uses_[dependency];
        }
    }
    for (const Store& store : nest.stores) {
        for (const ExprId dependency : store.dependencies()) {
            ++uses_[dependency];
        }
    }
    for (int axis = 0; axis < count(nest.axes); ++axis) {
        axes_.push_back(fmt::format("i{}", axis));
    }
}

std::vector<std::string> ExpressionWriter::parameterList() const {
    std::vector<std::string> list;
    list.reserve(signature_.parameters.size() + 1);
    for (const Parameter& parameter : signature_.parameters) {
        list.push_back(fmt::format("{}{}* {}{}", parameter.isWritten ? "" : "const ",
                                   memoryType(program_[parameter.value].dtype()),
                                   parameter.mayAlias || signature_.overlapsEarlier ? "" : "__restrict__ ",
                                   pointer(parameter.value)));
    }
    if (signature_.checksIndices) {
        list.emplace_back("int* __restrict__ fault");
    }
    return list;
}

const std::string& ExpressionWriter::nameOf(ExprId id) {
    if (!variableNames_.contains(id)) {
        const Expr& expression = nest_[id];
        std::string wish = expression.kind == Kind::CheckedIndex ? "index" : "t";
        if (expression.kind == Kind::Load) {
            wish = program_.nameOf(expression.value);
        } else if (expression.kind == Kind::Reduce || expression.kind == Kind::Scan) {
            wish = "running_" + fusebench::nameOf(expression.accumulator);
        } else if (const auto label = nest_.labelOf(id)) {
            wish = program_.nameOf(*label);
        }
        variableNames_[id] = names_.fresh(wish);
    }
    return variableNames_[id];
}

std::string ExpressionWriter::value(ExprId id) {
    const Kind kind = nest_[id].kind;
    // Choices within choices would compile to branches, on which a warp's threads part.
    const bool isChoice = kind == Kind::Apply && nest_[id].op->name == "where";
    const bool deservesName =
        isChoice || uses_[id] > 1 || nest_.labelOf(id) || kind == Kind::Load || kind == Kind::CheckedIndex;
    return isKnown(id) || deservesName ? variable(id) : render(id);
}

std::string ExpressionWriter::variable(ExprId id) {
    if (!isKnown(id)) {
        std::string text = render(id);
        const bool isAlias = isWidening(nest_, nest_[id]) && isKnown(nest_[id].operands[0]) &&
                             text == known_[nest_[id].operands[0]];
        if (nest_[id].kind != Kind::Constant && !isAlias && !isPythonIdentifier(text)) {
            code_.line("const {} {} = {};", variableType(nest_[id].dtype), nameOf(id), text);
            text = nameOf(id);
        }
        known_[id] = text;
    }
    return known_[id];
}

std::string ExpressionWriter::valueToStore(ExprId id) {
    const Expr& expression = nest_[id];
    const bool onlyRounds = expression.kind == Kind::Cast && isHalf(expression.dtype) &&
                            nest_[expression.operands[0]].dtype == DType::F32;
    return value(onlyRounds && uses_[id] == 1 && !isKnown(id) ? expression.operands[0] : id);
}

std::string ExpressionWriter::elementsOf(ExprId reduction) {
    std::vector<std::string> elements;
    for (const ExprId each : nest_[reduction].operands) {
        elements.push_back(value(each));
    }
    return join(elements, ", ");
}

std::string ExpressionWriter::storing(const Store& store, const std::string& value) {
    const std::string function =
        store.merge ? fmt::format("{}<fb::{}>", mergeFunction(), fusebench::nameOf(*store.merge)) : "store";
    return fmt::format("fb::{}(&{}[{}], {});", function, pointer(store.value), index(store.address), value);
}

std::string ExpressionWriter::recoded(const Expr& expression, const std::string& operand) const {
    const DType from = nest_[expression.operands[0]].dtype;
    if (elementBytes(from) == elementBytes(expression.dtype)) {
        return fmt::format("fb::reinterpret<{}, {}>({})", memoryType(expression.dtype), memoryType(from),
                           operand);
    }
    const int fractionBits = from == DType::F8E4M3 || expression.dtype == DType::F8E4M3 ? 3 : 2;
    return isFloat8(from)
               ? fmt::format("fb::fromFloat8<{}>({})", fractionBits, operand)
               : fmt::format("fb::toFloat8<{}, {}>({})", fractionBits, expression.number == 1, operand);
}

std::string ExpressionWriter::operand(ExprId id) {
    const std::string text = value(id);
    return isPrimary(text) ? text : "(" + text + ")";
}

std::string ExpressionWriter::index(const Index& index) {
    return index.toString([&](const Atom& leaf) {
        return leaf.kind == Atom::Kind::Axis ? axes_.at(leaf.id) : indexValue(leaf.id);
    });
}

std::string ExpressionWriter::condition(const Mask& mask) {
    std::vector<std::string> parts;
    for (const Index& each : mask) {
        const Index varying = each - each.constant();
        const bool falls = !each.terms().empty() && each.terms()[0].second < 0;
        parts.push_back(falls ? fmt::format("{} < {}", index(varying * -1), each.constant() + 1)
                              : fmt::format("{} >= {}", index(varying), -each.constant()));
    }
    return join(parts, " && ");
}

void ExpressionWriter::declareAxes(const std::vector<int>& axes, const std::string& flat) {
    int64_t inner = 1;
    for (const int axis : axes) {
        inner *= nest_.axes[axis];
    }
    for (const int axis : axes) {
        inner /= nest_.axes[axis];
        code_.line("const Index i{} = {}{}{};", axis, flat, inner > 1 ? fmt::format(" / {}", inner) : "",
                   axis != axes.front() ? fmt::format(" % {}", nest_.axes[axis]) : "");
    }
}

std::string ExpressionWriter::literal(Scalar scalar) {
    if (scalar.dtype == DType::Bool) {
        return scalar.integer != 0 ? "true" : "false";
    }
    if (!isFloating(scalar.dtype)) {
        const bool isLowest = scalar.integer == std::numeric_limits<int64_t>::min();
        return isLowest ? "fb::lowest<i64>()"
                        : fmt::format("{}({})", memoryType(scalar.dtype), scalar.integer);
    }
    const bool isDouble = scalar.dtype == DType::F64;
    if (!std::isfinite(scalar.real)) {
        const char* single = std::isnan(scalar.real)
                                 ? "fb::notANumber()"
                                 : (scalar.real < 0 ? "-fb::infinity()" : "fb::infinity()");
        return isDouble ? fmt::format("double({})", single) : single;
    }
    const std::string digits =
        isDouble ? fmt::format("{}", scalar.real) : fmt::format("{}", static_cast<float>(scalar.real));
    return digits + (digits.find_first_of(".e") == std::string::npos ? ".0" : "") + (isDouble ? "" : "f");
}

std::string ExpressionWriter::applied(const Expr& expression, const std::vector<std::string>& operands) {
    const bool wraps = !isFloating(expression.dtype) && !expression.op->wrappingCode.empty();
    std::string text(wraps ? expression.op->wrappingCode : expression.op->code);
    for (size_t i = 0; i < operands.size(); ++i) {
        text = replaceAll(text, fmt::format("{{{}}}", i), operands[i]);
    }
    // C++ computes with types narrower than int in int.
    const bool widens = expression.op->rule == TypeRule::Promote && !isFloating(expression.dtype) &&
                        elementBytes(expression.dtype) < 4;
    return widens ? fmt::format("{}({})", memoryType(expression.dtype), text) : text;
}

std::string ExpressionWriter::render(ExprId id) {
    const Expr& expression = nest_[id];
    const auto& operands = expression.operands;
    switch (expression.kind) {
    case Kind::Constant:
        return literal(expression.scalar);
    case Kind::Position:
        return "i64(" + index(expression.index) + ")";
    case Kind::Load: {
        const std::string load =
            fmt::format("fb::load(&{}[{}])", pointer(expression.value), index(expression.index));
        return expression.mask.empty() ? load
                                       : fmt::format("{} ? {} : {}(0)", condition(expression.mask), load,
                                                     registerType(expression.dtype));
    }
    case Kind::Apply: {
        std::vector<std::string> texts;
        texts.reserve(operands.size());
        for (const ExprId each : operands) {
            texts.push_back(expression.op->code.starts_with("fb::") ? value(each) : operand(each));
        }
        return applied(expression, texts);
    }
    case Kind::Cast:
        return isWidening(nest_, expression)
                   ? value(operands[0])
                   : fmt::format("fb::cast<{}>({})", memoryType(expression.dtype), value(operands[0]));
    case Kind::Recode:
        return recoded(expression, value(operands[0]));
    case Kind::Choose: {
        const std::string front = operand(operands[0]);
        const std::string back = operand(operands[1]);
        return fmt::format("{} ? {} : {}", condition({expression.index}), front, back);
    }
    case Kind::CheckedIndex: {
        const std::string unchecked = value(operands[0]);
        return fmt::format("fb::checkIndex({}, {}, {}, fault)", unchecked, expression.number,
                           expression.mask.empty() ? "true" : condition(expression.mask));
    }
    case Kind::Result:
        return fmt::format(
            fmt::runtime(expression.number == 0 ? "{}(fb::resultOf({}))" : "{}({}.squaredDeviations)"),
            registerType(expression.dtype), known_.at(operands[0]));
    case Kind::Reduce:
    case Kind::Scan:
        break;
    }
    throw InternalError("a reduction is used before its pass");
}

void openFunction(CodeWriter& code, const std::string& prefix, const std::string& name,
                  const std::vector<std::string>& parameters) {
    code.open("{} {}(\n        {})", prefix, name, join(parameters, ",\n        "));
}

} // namespace fusebench
