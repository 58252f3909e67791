// What the user forces, as nodes of the program.
#pragma once

#include "core/compiler/schedule/group.h"

#include <set>

namespace fusebench {

struct Overrides {
    using Pair = std::pair<NodeId, NodeId>; ///< The earlier one first.

    std::vector<Pair> fuse;
    std::vector<Pair> split;
    std::set<NodeId> inlined; ///< Whatever that costs, for the sake of a pair in `fuse`.
    std::set<ValueId> cuts;   ///< Stored, and not fused with their users, for the sake of the peak.

    bool joins(const Group& a, const Group& b) const { return spans(fuse, a, b); }
    bool separates(const Group& a, const Group& b) const { return spans(split, a, b); }

private:
    static bool spans(const std::vector<Pair>& pairs, const Group& a, const Group& b);
};

/// A view stands for the node that it looks at. Throws InputError for a name that is no op of the graph.
Overrides resolveOverrides(const Program& program, const PlanInputs& inputs);

} // namespace fusebench
