// Parses the Python expressions that PyTorch's dumps contain into plain data.
#pragma once

#include "core/graph/term.h"

#include <string_view>

namespace fusebench {

/// "a, b" gives a list. Throws InputError, with no file or line, for anything that is not one expression.
Term parsePythonExpression(std::string_view code);

bool isPythonIdentifier(std::string_view text);

} // namespace fusebench
