// The command line, parsed.
#pragma once

#include "core/workbench/options.h"

namespace fusebench {

/// Throws InputError for bad usage.
Arguments parseArguments(int argc, const char* const* argv);

} // namespace fusebench
