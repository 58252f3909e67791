// Where to cut a kernel that holds the peak only because it reads so many earlier results at once.
#pragma once

#include "core/compiler/schedule/peak_suspects.h"

namespace fusebench {

/// Values of a kernel that is the last to read much of what is live at the peak. Stored early, each would let
/// several times its own bytes be freed.
std::vector<ValueId> findCutsAtPeak(const Program& program, const Attempt& attempt);

} // namespace fusebench
