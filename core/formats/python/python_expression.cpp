#include "core/formats/python/python_expression.h"

#include "core/formats/files/limits.h"
#include "core/support/error.h"
#include "core/support/text.h"

#include <algorithm>
#include <cctype>
#include <fmt/core.h>
#include <utility>

namespace fusebench {
namespace {

using Kind = Term::Kind;

struct BinaryOperator {
    std::string_view text;
    int precedence;
};

constexpr int unaryPrecedence = 9;

/// Longer spellings come first.
constexpr std::array<BinaryOperator, 21> binaryOperators{{
    {"**", 10}, {"//", 8},   {"<<", 6},  {">>", 6}, {"==", 2}, {"!=", 2}, {"<=", 2},
    {">=", 2},  {"and ", 1}, {"or ", 0}, {"*", 8},  {"/", 8},  {"%", 8},  {"@", 8},
    {"+", 7},   {"-", 7},    {"&", 5},   {"^", 4},  {"|", 3},  {"<", 2},  {">", 2},
}};

bool isNameCharacter(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c < 0;
}

bool isDigit(char c) {
    return c >= '0' && c <= '9';
}

/// A list in braces would copy each term, with all that is in it.
template <class... Terms> std::vector<Term> listOf(Terms... terms) {
    std::vector<Term> list;
    list.reserve(sizeof...(terms));
    (list.push_back(std::move(terms)), ...);
    return list;
}

class Parser {
public:
    explicit Parser(std::string_view code) : code_(code) {}

    Term whole() {
        bool sawComma = false;
        std::vector<Term> items = sequence('\0', sawComma);
        if (items.empty() || at_ < code_.size()) {
            fail();
        }
        return sawComma ? Term::of(Kind::List, "", std::move(items)) : std::move(items[0]);
    }

private:
    [[noreturn]] void fail() const {
        if (at_ >= code_.size()) {
            throw InputError("an expression ends too early; the file may be cut off");
        }
        throw InputError(fmt::format("cannot read the Python at '{}'", singleLine(code_.substr(at_, 30))));
    }

    char peek() {
        while (at_ < code_.size() && (code_[at_] == ' ' || code_[at_] == '\t')) {
            ++at_;
        }
        return at_ < code_.size() ? code_[at_] : '\0';
    }

    bool accept(std::string_view text) {
        peek();
        const bool found = code_.substr(at_).starts_with(text);
        at_ += found ? text.size() : 0;
        return found;
    }

    void deepen() {
        deepest_ = std::max(deepest_, ++depth_);
        limits::codeNesting.check(deepest_);
    }

    /// An operator or suffix puts all that came before it one level down, however deep that was.
    void wrap() { limits::codeNesting.check(++deepest_); }

    /// Items up to and including `closer`.
    std::vector<Term> sequence(char closer, bool& sawComma) {
        std::vector<Term> items;
        while (peek() != closer) {
            Term item = expression(0);
            if (item.is(Kind::Name) && accept("=")) {
                item = Term::of(Kind::Keyword, item.text, listOf(expression(0)));
            } else if (closer == '}' && accept(":")) {
                item = Term::of(Kind::List, "", listOf(std::move(item), expression(0)));
            }
            items.push_back(std::move(item));
            if (accept(",")) {
                sawComma = true;
            } else if (peek() != closer) {
                fail();
            }
        }
        at_ += closer != '\0' ? 1 : 0;
        return items;
    }

    std::vector<Term> sequence(char closer) {
        bool sawComma = false;
        return sequence(closer, sawComma);
    }

    Term expression(int minPrecedence) {
        const int outerDeepest = std::exchange(deepest_, depth_);
        deepen();
        Term term = operations(minPrecedence);
        --depth_;
        deepest_ = std::max(deepest_, outerDeepest);
        return term;
    }

    Term operations(int minPrecedence) {
        Term left = unary();
        for (;;) {
            // Most operands are followed by a comma or a bracket.
            if (std::string_view(",)]}").find(peek()) != std::string_view::npos || at_ == code_.size()) {
                return left;
            }
            const auto* found =
                std::find_if(binaryOperators.begin(), binaryOperators.end(), [&](const BinaryOperator& op) {
                    return code_.substr(at_).starts_with(op.text);
                });
            if (found == binaryOperators.end() || found->precedence < minPrecedence) {
                return left;
            }
            at_ += found->text.size();
            wrap();
            Term right = expression(found->text == "**" ? unaryPrecedence : found->precedence + 1);
            left = Term::of(Kind::Operator, std::string(trim(found->text)),
                            listOf(std::move(left), std::move(right)));
        }
    }

    Term unary() {
        if (const char first = peek(); isNameCharacter(first) && first != 'n') {
            return postfix(atom());
        }
        // The most negative integer has no positive counterpart to negate.
        if (accept("-9223372036854775808")) {
            return Term::ofInteger(std::numeric_limits<std::int64_t>::min());
        }
        for (const char* sign : {"-", "+", "~", "not "}) {
            if (accept(sign)) {
                Term operand = expression(unaryPrecedence);
                if (*sign == '-' &&
                    (operand.is(Kind::Real) || (operand.is(Kind::Integer) && operand.integer >= 0))) {
                    operand.integer = -operand.integer;
                    operand.real = operand.is(Kind::Real) ? -operand.real : 0;
                    return operand;
                }
                return *sign == '+' ? std::move(operand)
                                    : Term::of(Kind::Operator, sign, listOf(std::move(operand)));
            }
        }
        return postfix(atom());
    }

    Term postfix(Term term) {
        for (;; wrap()) {
            if (accept("(")) {
                term = Term::of(Kind::Call, term.toString(), sequence(')'));
            } else if (accept("[")) {
                std::vector<Term> keys = sequence(']');
                Term key = keys.size() == 1 ? std::move(keys[0]) : Term::of(Kind::List, "", std::move(keys));
                term = Term::of(Kind::Subscript, "", listOf(std::move(term), std::move(key)));
            } else if (!accept(".")) {
                return term;
            } else if (term.is(Kind::Name)) {
                term.text += "." + word();
            } else {
                term = Term::of(Kind::Attribute, word(), listOf(std::move(term)));
            }
        }
    }

    Term atom() {
        const char first = peek();
        if (accept("(")) {
            bool sawComma = false;
            std::vector<Term> items = sequence(')', sawComma);
            return items.size() == 1 && !sawComma ? std::move(items[0])
                                                  : Term::of(Kind::List, "", std::move(items));
        }
        if (accept("[")) {
            return Term::of(Kind::List, "", sequence(']'));
        }
        if (accept("{")) {
            return Term::of(Kind::Call, "dict", sequence('}'));
        }
        if (accept("...")) {
            return Term::of(Kind::Name, "Ellipsis");
        }
        if (first == '"' || first == '\'') {
            return stringLiteral();
        }
        if (isDigit(first) || first == '.') {
            return number();
        }
        const std::string name = word();
        if (name == "True" || name == "False") {
            return Term::ofScalar(Scalar::ofBool(name == "True"));
        }
        return name == "None" ? Term() : Term::of(Kind::Name, name);
    }

    std::string word() {
        const size_t start = at_;
        while (at_ < code_.size() && isNameCharacter(code_[at_])) {
            ++at_;
        }
        if (at_ == start) {
            fail();
        }
        return std::string(code_.substr(start, at_ - start));
    }

    Term number() {
        const size_t start = at_;
        const auto continues = [&](char c) {
            return isNameCharacter(c) || c == '.' ||
                   ((c == '-' || c == '+') && (code_[at_ - 1] | 0x20) == 'e');
        };
        while (at_ < code_.size() && continues(code_[at_])) {
            ++at_;
        }
        const std::string_view text = code_.substr(start, at_ - start);
        if (const auto integer = parseInteger(text)) {
            return Term::ofInteger(*integer);
        }
        if (const auto real = parseReal(text)) {
            return Term::ofScalar(Scalar::ofReal(*real));
        }
        if (text.ends_with('j')) {
            return Term::of(Kind::Call, "complex", {Term::of(Kind::String, std::string(text))});
        }
        at_ = start;
        fail();
    }

    Term stringLiteral() {
        const char quote = code_[at_++];
        std::string text;
        for (; at_ < code_.size() && code_[at_] != quote; ++at_) {
            const bool escaped = code_[at_] == '\\' && at_ + 1 < code_.size();
            at_ += escaped ? 1 : 0;
            text += escaped && code_[at_] == 'n' ? '\n' : code_[at_];
        }
        if (at_ == code_.size()) {
            fail();
        }
        ++at_;
        return Term::of(Kind::String, text);
    }

    std::string_view code_;
    size_t at_ = 0;
    int depth_ = 0;
    int deepest_ = 0; ///< The level of the deepest term so far in the expression that is being read.
};

} // namespace

Term parsePythonExpression(std::string_view code) {
    limits::expression.check(std::ssize(code));
    return Parser(code).whole();
}

bool isPythonIdentifier(std::string_view text) {
    return !text.empty() && !isDigit(text[0]) && std::all_of(text.begin(), text.end(), isNameCharacter);
}

} // namespace fusebench
