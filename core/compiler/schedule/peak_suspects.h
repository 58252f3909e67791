// Guesses which fusions hold memory at the peak. Only scheduling again tells what undoing one gives.
#pragma once

#include "core/compiler/schedule/buffers.h"
#include "core/compiler/schedule/fusion.h"

namespace fusebench {

/// One way to schedule the whole program.
struct Attempt {
    Fusion fusion;
    std::vector<Footprint> footprints;
    std::vector<int> order;
    Allocation allocation;
};

/// For each of its merges: by how many bytes the peak might fall without it.
std::vector<int64_t> guessGainsFromUndoing(const Program& program, const Attempt& attempt);

} // namespace fusebench
