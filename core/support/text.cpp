#include "core/support/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <ctime>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace fusebench {
namespace {

/// The length of the UTF-8 character that starts the text, or 0 if it is malformed.
size_t characterLength(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) {
        return 1;
    }
    const size_t length = lead >= 0xf0 ? 4 : (lead >= 0xe0 ? 3 : 2);
    if (lead < 0xc2 || lead > 0xf4 || text.size() < length) {
        return 0;
    }
    std::uint32_t code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; ++i) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3f);
    }
    const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    return overlong || (code >= 0xd800 && code < 0xe000) || code > 0x10ffff ? 0 : length;
}

template <class Number> std::optional<Number> parseNumber(std::string_view text) {
    Number value{};
    const char* begin = std::to_address(text.begin());
    const char* end = std::to_address(text.end());
    const auto result = std::from_chars(begin, end, value);
    if (text.empty() || result.ec != std::errc() || result.ptr != end) {
        return std::nullopt;
    }
    return value;
}

} // namespace

std::string toValidUtf8(std::string_view bytes) {
    std::string text;
    text.reserve(bytes.size());
    while (!bytes.empty()) {
        const size_t length = characterLength(bytes);
        if (length == 0) {
            const auto latin1 = static_cast<unsigned char>(bytes[0]);
            text += {static_cast<char>(0xc0 | latin1 >> 6), static_cast<char>(0x80 | (latin1 & 0x3f))};
        } else {
            text += bytes.substr(0, length);
        }
        bytes.remove_prefix(std::max<size_t>(length, 1));
    }
    return text;
}

std::string singleLine(std::string_view text) {
    std::string line = toValidUtf8(trim(text));
    for (char& c : line) {
        if (static_cast<unsigned char>(c) < ' ') {
            c = ' ';
        }
    }
    return line;
}

std::string_view trim(std::string_view text) {
    const size_t first = text.find_first_not_of(" \t\r\n");
    if (first == std::string_view::npos) {
        return {};
    }
    return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
    return fmt::format("{}", fmt::join(parts, separator));
}

std::string replaceAll(std::string text, std::string_view from, std::string_view to) {
    for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
    return text;
}

std::optional<std::int64_t> parseInteger(std::string_view text) {
    return parseNumber<std::int64_t>(text);
}

std::optional<double> parseReal(std::string_view text) {
    return parseNumber<double>(text);
}

std::optional<double> parseDuration(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, double>, 6> units{
        {{"ms", 0.001}, {"s", 1}, {"min", 60}, {"m", 60}, {"h", 3600}, {"", 1}}};
    constexpr double longestSeconds = 1e9;
    const auto* unit = std::find_if(units.begin(), units.end(),
                                    [&](const auto& each) { return text.ends_with(each.first); });
    const double seconds =
        parseReal(text.substr(0, text.size() - unit->first.size())).value_or(-1) * unit->second;
    return seconds >= 0 && seconds <= longestSeconds ? std::optional(seconds) : std::nullopt;
}

std::string formatList(std::span<const std::int64_t> values) {
    return fmt::format("[{}]", fmt::join(values, ", "));
}

std::string formatBytes(std::int64_t bytes) {
    constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024) {
        return fmt::format("{} B", bytes);
    }
    double amount = static_cast<double>(bytes) / 1024;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < units.size(); ++unit) {
        amount /= 1024;
    }
    return fmt::format("{:.{}f} {}", amount, amount < 100 ? 1 : 0, units[unit]);
}

std::string formatTime(double microseconds) {
    const double size = std::abs(microseconds);
    if (size >= 1e6) {
        return fmt::format("{:.2f} s", microseconds / 1e6);
    }
    if (size >= 1e3) {
        return fmt::format("{:.{}f} ms", microseconds / 1e3, size < 1e4 ? 3 : 2);
    }
    return fmt::format("{:.{}f} µs", microseconds, size < 100 ? 2 : 1);
}

std::string formatRate(double gigabytesPerSecond) {
    return gigabytesPerSecond < 999.5 ? fmt::format("{:.3g} GB/s", gigabytesPerSecond)
                                      : fmt::format("{:.2f} TB/s", gigabytesPerSecond / 1000);
}

std::string counted(std::int64_t number, std::string_view noun) {
    const char* plural = noun.ends_with("ch") ? "es" : "s";
    return fmt::format("{} {}{}", number, noun, number == 1 ? "" : plural);
}

std::string shortened(const std::string& text, size_t longest) {
    if (text.size() <= longest) {
        return text;
    }
    const auto startOfCharacter = [&](size_t at) {
        while (at > 0 && (text[at] & 0xC0) == 0x80) {
            --at;
        }
        return at;
    };
    const size_t half = (longest - 3) / 2;
    return text.substr(0, startOfCharacter(half)) + "..." + text.substr(startOfCharacter(text.size() - half));
}

std::string timestamp() {
    return preciseTimestamp().erase(19, 4);
}

std::string preciseTimestamp() {
    const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(
                                  std::chrono::system_clock::now().time_since_epoch())
                                  .count();
    const std::time_t now = milliseconds / 1000;
    std::tm utc{};
    gmtime_r(&now, &utc);
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%FT%T", &utc);
    return fmt::format("{}.{:03}Z", text.data(), milliseconds % 1000);
}

} // namespace fusebench
