// Choices that are settled by the times of two calls against that of the one which would replace them.
#pragma once

#include "core/compiler/schedule/group.h"

namespace fusebench {

/// The first, the second and the fused group. Nothing unless all three were measured.
std::optional<Contest> measuredContest(const GroupTimes& costs, const std::array<const Group*, 3>& groups);

/// Accepts only if the fused call is faster than the two together. The reason ends with the times and any
/// spills.
Decision settle(const Contest& contest, const char* rule, const std::string& accepted,
                const std::string& refused);

} // namespace fusebench
