// The manual page's list of commands, and shell completion, from the parser's own definitions.
#pragma once

#include <string>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
}

namespace fusebench {

std::string commandsForManual(const CLI::App& app);
std::string bashCompletion(const CLI::App& app);

} // namespace fusebench
