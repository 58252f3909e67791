#include "core/formats/python/python_lines.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <algorithm>

namespace fusebench {
namespace {

int bracketStep(char c) {
    if (c == '(' || c == '[' || c == '{') {
        return 1;
    }
    return c == ')' || c == ']' || c == '}' ? -1 : 0;
}

/// The position after the string literal that starts at `start`, or npos if it never closes.
size_t endOfString(std::string_view text, size_t start) {
    const std::string triple(3, text[start]);
    const std::string_view quote = text.substr(start, text.substr(start, 3) == triple ? 3 : 1);
    for (size_t at = start + quote.size(); at < text.size(); ++at) {
        if (text[at] == '\\') {
            ++at;
        } else if (text.substr(at, quote.size()) == quote) {
            return at + quote.size();
        } else if (text[at] == '\n' && quote.size() == 1) {
            break;
        }
    }
    return std::string_view::npos;
}

int countLines(std::string_view text) {
    return static_cast<int>(std::count(text.begin(), text.end(), '\n'));
}

} // namespace

PythonLines::PythonLines(std::string_view text, size_t start, std::string file)
    : text_(text), at_(start), file_(std::move(file)), line_(1 + countLines(text.substr(0, start))) {}

void PythonLines::copyString(std::string& statement) {
    const size_t end = endOfString(text_, at_);
    if (end == std::string_view::npos) {
        throw InputError(file_, line_, "a string never closes; the file may be cut off");
    }
    const std::string_view literal = text_.substr(at_, end - at_);
    statement += literal;
    line_ += countLines(literal);
    at_ = end;
}

std::optional<LogicalLine> PythonLines::next() {
    LogicalLine result;
    for (; at_ < text_.size() && std::string_view(" \t\f\n").find(text_[at_]) != std::string_view::npos;
         ++at_) {
        line_ += text_[at_] == '\n' ? 1 : 0;
        result.indent = text_[at_] == '\n' ? 0 : result.indent + (text_[at_] == '\t' ? 4 : 1);
    }
    if (at_ == text_.size()) {
        return std::nullopt;
    }
    result.number = line_;
    result.offset = at_;

    std::string code;
    int depth = 0;
    while (at_ < text_.size() && (text_[at_] != '\n' || depth > 0 || code.ends_with('\\'))) {
        const char c = text_[at_];
        if (c == '#') {
            const size_t end = std::min(text_.find('\n', at_), text_.size());
            result.comment = trim(text_.substr(at_ + 1, end - at_ - 1));
            at_ = end;
        } else if (c == '"' || c == '\'') {
            copyString(code);
        } else {
            if (c == '\n' && code.ends_with('\\')) {
                code.pop_back();
            }
            line_ += c == '\n' ? 1 : 0;
            depth += bracketStep(c);
            code += c == '\n' ? ' ' : c;
            ++at_;
        }
    }
    if (depth > 0) {
        throw InputError(file_, result.number, "a bracket never closes; the file may be cut off");
    }
    for (const std::string_view statement : splitOutsideBrackets(code, ';')) {
        if (!statement.empty()) {
            result.statements.emplace_back(statement);
        }
    }
    return result;
}

std::optional<size_t> findLineStartingWith(std::string_view text, std::string_view prefix) {
    for (size_t at = text.find(prefix); at != std::string_view::npos; at = text.find(prefix, at + 1)) {
        const size_t before = text.substr(0, at).find_last_not_of(" \t");
        if (before == std::string_view::npos || text[before] == '\n') {
            return before + 1;
        }
    }
    return std::nullopt;
}

std::vector<std::string_view> splitOutsideBrackets(std::string_view code, char separator) {
    const auto partOfComparison = [&](size_t at) {
        return separator == '=' &&
               (code.substr(at, 2) == "==" ||
                (at > 0 && std::string_view("=<>!").find(code[at - 1]) != std::string_view::npos));
    };
    std::vector<std::string_view> parts;
    size_t start = 0;
    int depth = 0;
    for (size_t at = 0; at < code.size(); ++at) {
        if (code[at] == '"' || code[at] == '\'') {
            at = std::min(endOfString(code, at), code.size()) - 1;
        } else if (code[at] == separator && depth == 0 && !partOfComparison(at)) {
            parts.push_back(trim(code.substr(start, at - start)));
            start = at + 1;
        } else {
            depth += bracketStep(code[at]);
        }
    }
    parts.push_back(trim(code.substr(start)));
    return parts;
}

} // namespace fusebench
