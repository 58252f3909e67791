// Decides which values get memory. Every other value is computed where it is used, again for each
// user. A stored value may still lose its memory later, if fusion brings all its users to it.
#pragma once

#include "core/compiler/schedule/overrides.h"
#include "core/compiler/schedule/settings.h"

namespace fusebench {

struct Inlining {
    std::vector<bool> stored; ///< For each value. False also for those that nothing needs.
    std::vector<bool> pinned; ///< Needed after the graph has run: outputs and mutations.
    std::vector<Decision> decisions;
};

Inlining decideInlining(const Program& program, const Settings& settings, const Overrides& overrides = {});

} // namespace fusebench
