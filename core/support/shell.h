// Command lines as text. We run no shell ourselves, but ssh hands its command to one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

/// By blanks, quotes and backslashes, as a shell would. Nothing is expanded. Throws InputError for an open
/// quote.
std::vector<std::string> splitWords(std::string_view line);

/// What a shell reads as exactly these words.
std::string quoteWords(const std::vector<std::string>& words);

} // namespace fusebench
