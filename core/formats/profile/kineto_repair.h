// Kineto writes names and arguments into its JSON without escaping them.
#pragma once

#include <string>
#include <string_view>

namespace fusebench::kineto {

/// One event, with the bare quotes and line ends within its strings escaped.
std::string escapeStrings(std::string_view event);

} // namespace fusebench::kineto
