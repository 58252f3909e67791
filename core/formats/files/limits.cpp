#include "core/formats/files/limits.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <algorithm>
#include <fmt/core.h>

namespace fusebench {

std::string Limit::refusal() const {
    return fmt::format("{} is over the limit of {}", subject,
                       unit == nullptr ? formatBytes(most) : fmt::format("{} {}", most, unit));
}

void Limit::refuse(std::string_view file, int line) const {
    throw file.empty() ? InputError(refusal()) : InputError(std::string(file), line, refusal());
}

void checkLineCount(std::string_view text, std::string_view file) {
    if (std::ssize(text) > limits::textLines.most) {
        limits::textLines.check(std::count(text.begin(), text.end(), '\n'), file);
    }
}

void checkJsonNesting(std::string_view text, std::string_view file) {
    std::int64_t depth = 0;
    bool quoted = false;
    for (size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (quoted) {
            at += c == '\\' ? 1 : 0;
            quoted = c != '"';
        } else if (c == '{' || c == '[') {
            limits::jsonNesting.check(++depth, file);
        } else {
            quoted = c == '"';
            depth -= c == '}' || c == ']' ? 1 : 0;
        }
    }
}

} // namespace fusebench
