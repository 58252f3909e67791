#include "core/graph/term.h"

#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::string commaSeparated(const std::vector<Term>& terms) {
    std::string text;
    for (const Term& term : terms) {
        text += (text.empty() ? "" : ", ") + term.toString();
    }
    return text;
}

std::string asOperand(const Term& term) {
    return term.is(Term::Kind::Operator) ? "(" + term.toString() + ")" : term.toString();
}

} // namespace

Term Term::ofScalar(Scalar value) {
    if (isFloating(value.dtype)) {
        return {.kind = Kind::Real, .real = value.real};
    }
    return {.kind = value.dtype == DType::Bool ? Kind::Bool : Kind::Integer, .integer = value.integer};
}

Term Term::of(Kind kind, std::string text, std::vector<Term> items) {
    return {.kind = kind, .text = std::move(text), .items = std::move(items)};
}

std::optional<Scalar> Term::number() const {
    switch (kind) {
    case Kind::Bool:
        return Scalar::ofBool(integer != 0);
    case Kind::Integer:
        return Scalar::ofInteger(integer);
    case Kind::Real:
        return Scalar::ofReal(real);
    default:
        return std::nullopt;
    }
}

std::string Term::toString() const {
    switch (kind) {
    case Kind::None:
        return "None";
    case Kind::Bool:
        return integer != 0 ? "True" : "False";
    case Kind::Integer:
        return std::to_string(integer);
    case Kind::Real: {
        const std::string digits = fmt::format("{}", real);
        return parseInteger(digits) ? digits + ".0" : digits;
    }
    case Kind::String:
        return "'" + text + "'";
    case Kind::Name:
    case Kind::Node:
        return text;
    case Kind::List:
        return "[" + commaSeparated(items) + "]";
    case Kind::Call:
        return text + "(" + commaSeparated(items) + ")";
    case Kind::Keyword:
        return text + "=" + items.at(0).toString();
    case Kind::Operator:
        return items.size() == 1 ? text + asOperand(items[0])
                                 : asOperand(items.at(0)) + text + asOperand(items.at(1));
    case Kind::Subscript:
        return items.at(0).toString() + "[" + items.at(1).toString() + "]";
    case Kind::Attribute:
        return items.at(0).toString() + "." + text;
    }
    return {};
}

void Term::visit(const std::function<void(const Term&)>& visitor) const {
    visitor(*this);
    for (const Term& item : items) {
        item.visit(visitor);
    }
}

const Term* findArgument(const std::vector<Term>& arguments, int position, std::string_view keyword) {
    for (size_t i = 0; i < arguments.size(); ++i) {
        const Term& argument = arguments[i];
        const bool isKeyword = argument.is(Term::Kind::Keyword);
        if (isKeyword ? argument.text == keyword : static_cast<int>(i) == position) {
            const Term& value = isKeyword ? argument.items.at(0) : argument;
            return value.is(Term::Kind::None) ? nullptr : &value;
        }
    }
    return nullptr;
}

} // namespace fusebench
