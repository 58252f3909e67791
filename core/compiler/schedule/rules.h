// Judges one fusion. Legality comes first, then the heuristics; each rule gives its own reason.
#pragma once

#include "core/compiler/schedule/group.h"
#include "core/compiler/schedule/settings.h"

namespace fusebench {

/// Two groups, and what only the scheduler knows about them. `second` never runs before `first`.
struct Proposal {
    const Group& first;
    const Group& second;
    /// A member of a third group that must run between the two, if there is one.
    std::optional<ValueId> between;
    /// How many stored values the program makes between the two.
    int distance = 0;
    /// Whether a value must still be written once the two are one kernel.
    std::function<bool(ValueId)> staysStored;
    bool isForced = false;        ///< Only legality counts.
    bool mayReorder = true;       ///< If not, a pair whose loops would have to be reordered is deferred.
    bool mayCross = true;         ///< Likewise for a pair that reduces along different axes.
    std::optional<Decision> veto; ///< The refusal to give if the fusion is legal.
};

struct Judgement {
    Decision decision;                 ///< Without its parties and its round.
    std::optional<Group> fused;        ///< Present if the verdict is to accept.
    std::optional<Decision> loopOrder; ///< If one side has to walk its loops in another order.
    bool isDeferred = false;           ///< Then there is no verdict yet.
};

Judgement judgeFusion(const Program& program, const Settings& settings, const Proposal& proposal);

} // namespace fusebench
