#include "core/support/shell.h"

#include "core/support/error.h"

#include <cctype>

namespace fusebench {

std::vector<std::string> splitWords(std::string_view line) {
    std::vector<std::string> words;
    bool isInWord = false;
    char quote = 0;
    for (size_t i = 0; i < line.size(); ++i) {
        const char each = line[i];
        if (quote == 0 && std::isspace(static_cast<unsigned char>(each)) != 0) {
            isInWord = false;
            continue;
        }
        words.resize(words.size() + (isInWord ? 0 : 1));
        isInWord = true;
        if (each == '\\' && i + 1 < line.size() &&
            (quote == 0 ||
             (quote == '"' && std::string_view("\"\\$`").find(line[i + 1]) != std::string::npos))) {
            words.back() += line[++i];
        } else if (quote == 0 ? each == '"' || each == '\'' : each == quote) {
            quote = quote == 0 ? each : '\0';
        } else {
            words.back() += each;
        }
    }
    if (quote != 0) {
        throw InputError("a quote is not closed in: " + std::string(line));
    }
    return words;
}

std::string quoteWords(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) {
        line += line.empty() ? "'" : " '";
        for (const char each : word) {
            // Within single quotes, fish still reads a backslash, and csh an exclamation mark.
            line += each == '\'' || each == '\\' || each == '!' ? std::string{'\'', '\\', each, '\''}
                                                                : std::string{each};
        }
        line += '\'';
    }
    return line;
}

} // namespace fusebench
