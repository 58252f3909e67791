// Splits each profiled step's time on the wall clock by what was running. ProfiledStep has the rules.
#pragma once

#include "core/formats/profile/kineto_work.h"

namespace fusebench::kineto {

/// A step on the wall clock.
struct StepSpan {
    std::optional<std::int64_t> number;
    std::int64_t startNs = 0;
    std::int64_t endNs = 0;
};

struct FoundSteps {
    std::vector<StepSpan> spans;
    Timeline::Bounds bounds = Timeline::Bounds::Marked;
};

/// Those that the profile marks, or else those that it shows by repeating itself. There must be work.
FoundSteps findSteps(const Events& events, const Attribution& attribution);

/// Leaves the work in order of its start.
std::vector<ProfiledStep> splitSteps(const Events& events, Attribution& attribution);

} // namespace fusebench::kineto
