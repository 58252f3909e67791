// Text, and figures as people read them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

/// Reads each byte that is not part of a UTF-8 character as Latin-1.
std::string toValidUtf8(std::string_view bytes);

/// Replaces control characters by spaces, so that users' text cannot break a one-line message.
std::string singleLine(std::string_view text);

/// At most so many bytes, with dots in place of the middle.
std::string shortened(const std::string& text, size_t longest);

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string replaceAll(std::string text, std::string_view from, std::string_view to);

/// The whole text as a number, or nothing.
std::optional<std::int64_t> parseInteger(std::string_view text);
std::optional<double> parseReal(std::string_view text);
/// Seconds, from "500ms", "60s", "60", "5m" or "1h". Nothing for any other text, or a negative time.
std::optional<double> parseDuration(std::string_view text);

/// "[3, 5]"
std::string formatList(std::span<const std::int64_t> values);
/// "128 MiB"
std::string formatBytes(std::int64_t bytes);
/// "3.07 µs", "133.1 µs", "12.50 ms"
std::string formatTime(double microseconds);
/// "12.4 GB/s", "4.03 TB/s"
std::string formatRate(double gigabytesPerSecond);
/// "1 kernel", "3 kernels"
std::string counted(std::int64_t number, std::string_view noun);
/// The present moment in UTC, as "2026-01-31T12:00:00Z".
std::string timestamp();
/// The same with milliseconds: "2026-01-31T12:00:00.250Z".
std::string preciseTimestamp();

} // namespace fusebench
