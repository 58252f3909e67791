// Reading what a user typed for an option.
#include "core/support/text.h"
#include "core/workbench/options.h"

namespace fusebench {

void Given::refuse(const std::string& wanted) const {
    throw InputError(fmt::format("{} takes {}, not '{}'", name, wanted, text));
}

int64_t Given::number(int64_t least, int64_t most) const {
    const int64_t value = parseInteger(text).value_or(least - 1);
    if (value < least || value > most) {
        refuse(fmt::format("a whole number from {} to {}", least, most));
    }
    return value;
}

double Given::seconds() const {
    const auto seconds = parseDuration(text);
    if (!seconds) {
        refuse("a time such as 500ms, 60s, 5m or 1h");
    }
    return *seconds;
}

double Given::percent() const {
    const double percent =
        parseReal(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0))).value_or(-1);
    if (!std::isfinite(percent) || percent < 0) {
        refuse("a percentage such as 2");
    }
    return percent;
}

NodePair Given::pair() const {
    const auto names = split(text, ',');
    if (names.size() != 2 || trim(names[0]).empty() || trim(names[1]).empty()) {
        refuse("two names with a comma between them");
    }
    return {std::string(trim(names[0])), std::string(trim(names[1]))};
}

std::pair<std::string, std::string> Given::assignment() const {
    const size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0) {
        refuse("NAME=VALUE");
    }
    return {text.substr(0, equals), text.substr(equals + 1)};
}

} // namespace fusebench
