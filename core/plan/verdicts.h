// Why two calls are apart, where no compiler has said so.
#pragma once

#include "core/plan/traffic.h"

namespace fusebench {

/// A refusal that follows from the plan alone, marked as derived. For first < second.
Decision deriveRefusal(const Plan& plan, const Traffic& traffic, int first, int second);

/// "buf4 is written at [...] and read at [...]." Empty if the calls share nothing with known, unequal
/// indices.
std::string describeIndices(const Traffic& traffic, int first, int second);

/// The refusal that settled it: the last that the compiler gave, or else a derived one. For first < second.
Decision finalRefusal(const Plan& plan, const Traffic& traffic, int first, int second);

/// A missed fusion, with all its repeats in other layers.
struct RankedFusion {
    MissedFusion example; ///< The first.
    int repeats = 0;
    Decision decision;
    std::vector<MissedFusion> places; ///< One for each repeat.

    int64_t totalBytesSaved() const { return example.bytesSaved * repeats; }
};

/// The costliest first.
std::vector<RankedFusion> rankMissedFusions(const Plan& plan);

} // namespace fusebench
