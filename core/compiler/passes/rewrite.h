// Replaces patterns of FX nodes by others that give the same results at less cost. A pattern only describes
// its replacement; the rewriter gives every new node the origins and the source line of those that it
// replaces.
#pragma once

#include "core/compiler/passes/program.h"
#include "core/plan/plan.h"

#include <set>

namespace fusebench {

struct Rewriting {
    std::optional<Graph> graph; ///< Nothing if no pattern was replaced.
    std::vector<Decision> decisions;
};

/// `off` has the settings that are switched off: "rewrite", or a pattern's name. No pattern may swallow
/// one of the `named` nodes, since the user's overrides refer to them.
Rewriting rewritePatterns(const Program& program, const std::set<std::string>& off,
                          const std::set<std::string>& named);

} // namespace fusebench
