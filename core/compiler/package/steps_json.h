// One plan's inputs, steps and outputs, as resources/package/_graph.py reads them.
#pragma once

#include "core/compiler/compile.h"
#include "core/support/json.h"

namespace fusebench {

/// Throws WorkError for what PyTorch could not run.
Json describeSteps(const Compilation& compilation);

} // namespace fusebench
