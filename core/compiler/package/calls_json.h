// One plan's inputs, calls and outputs, as resources/python/fusebench/runtime/_graph.py reads them.
#pragma once

#include "core/compiler/compile.h"
#include "core/support/json.h"

namespace fusebench {

/// Throws WorkError for what PyTorch could not run.
Json describeCalls(const Compilation& compilation);

} // namespace fusebench
