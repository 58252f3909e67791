// One plan's inputs, calls and outputs, as resources/python/fusebench/runtime/_graph.py reads them.
#pragma once

#include "core/compiler/compile.h"
#include "core/plan/candidate.h"
#include "core/support/json.h"

namespace fusebench {

/// Throws WorkError for what PyTorch could not run.
Json describeCalls(const Compilation& compilation);

/// `nameOf` gives the name by which the Python finds a module.
Json describeLaunches(const Routine& routine, const std::function<std::string(int module)>& nameOf);

/// How to make data for it.
Json describeData(const Argument& argument);

} // namespace fusebench
