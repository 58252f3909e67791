// What `summary` prints.
#pragma once

#include "core/analysis/summary.h"

namespace fusebench {

/// With the first `top` rows of each table.
std::string describeSummary(const Summary& summary, int top);

} // namespace fusebench
