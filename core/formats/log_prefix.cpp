#include "core/formats/log_prefix.h"

#include "core/support/text.h"

namespace fusebench {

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

} // namespace fusebench
