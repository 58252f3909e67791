// Orders the calls for a low memory peak. It tries a few cheap orders and keeps the best; the program's own
// wins ties.
#pragma once

#include "core/compiler/schedule/buffers.h"

namespace fusebench {

/// The footprints, and what each must wait for, are in an order that can run. Returns their positions.
std::vector<int> orderForMemory(const Program& program, const std::vector<Footprint>& footprints,
                                const std::vector<std::vector<int>>& predecessors, const Settings& settings);

} // namespace fusebench
