#include "core/formats/files/log_prefix.h"

#include "core/support/text.h"

namespace fusebench {
namespace {

constexpr auto npos = std::string_view::npos;

/// From a line's prefix, which ends in "[0/1] " or, for a second attempt, "[0/1_1] ".
std::string compileIdOf(std::string_view prefix) {
    prefix = trim(prefix);
    const size_t open = prefix.rfind('[');
    if (open == npos || !prefix.ends_with(']')) {
        return {};
    }
    const std::string_view id = prefix.substr(open + 1, prefix.size() - open - 2);
    const bool valid = id.find_first_of("/!") != npos && id.find_first_not_of("0123456789/_!-") == npos;
    return valid ? std::string(id.substr(0, id.find('_'))) : std::string();
}

} // namespace

std::optional<int> takeRankPrefix(std::string_view& line) {
    constexpr size_t longestPrefix = 16;
    std::optional<int> rank;
    while (line.starts_with("[rank") || line.starts_with("[default")) {
        const size_t digits = line[1] == 'r' ? 5 : 8;
        const size_t end = line.substr(0, longestPrefix).find("]:");
        const auto number =
            end == std::string_view::npos ? std::nullopt : parseInteger(line.substr(digits, end - digits));
        if (!number) {
            break;
        }
        rank = static_cast<int>(*number);
        line.remove_prefix(end + 2);
        line.remove_prefix(line.starts_with(' ') ? 1 : 0);
    }
    return rank;
}

size_t findLogMarker(std::string_view line, std::string_view marker) {
    const size_t at = line.find(marker);
    return at != npos && (at == 0 || line[at - 1] == ' ') ? at : npos;
}

LogOrigin originOf(std::string_view prefix) {
    // A progress bar or a timestamp may come before the rank.
    prefix.remove_prefix(prefix.find("[rank") == npos ? 0 : prefix.find("[rank"));
    const std::optional<int> rank = takeRankPrefix(prefix);
    return {rank, compileIdOf(prefix)};
}

} // namespace fusebench
