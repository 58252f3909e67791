// Splits each profiled step's time on the wall clock by what was running. ProfiledStep has the rules.
#pragma once

#include "core/formats/profile/kineto_work.h"

namespace fusebench::kineto {

/// Leaves the work in order of its start.
std::vector<ProfiledStep> splitSteps(const Events& events, Attribution& attribution);

} // namespace fusebench::kineto
