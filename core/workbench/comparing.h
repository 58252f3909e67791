// Two runs, side by side.
#pragma once

#include "core/analysis/comparison.h"

namespace fusebench {

CompareReport compareRuns(Request request, const CompareOptions& options);

} // namespace fusebench
