// Each command: one call into the workbench, and its result for people or as JSON.
#pragma once

#include "app/cli/arguments.h"
#include "app/cli/terminal.h"

namespace fusebench {

/// Returns the exit status.
int runCommand(const Arguments& arguments, Terminal& terminal);

} // namespace fusebench
