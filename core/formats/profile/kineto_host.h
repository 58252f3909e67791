// What a profile's host was doing at each moment, as far as that can keep a device waiting.
#pragma once

#include "core/formats/profile/kineto_steps.h"

namespace fusebench::kineto {

struct Activity {
    std::int64_t startNs = 0;
    std::int64_t endNs = 0;
    IdleCause cause = IdleCause::Launching;
    std::string_view name; ///< As HostSpan's.
    std::string_view compileId;
    const LineEvent* line = nullptr;
};

/// They cover the window, in order and without overlap, and point into the events. Their lines must be in
/// order.
std::vector<Activity> activitiesIn(const StepSpan& window, const Events& events,
                                   const Attribution& attribution);

/// Null if the profile does not say where the script was.
const LineEvent* lineAt(const Events& events, std::int64_t timeNs);
/// The line that began what the host did in this span.
const LineEvent* lineOf(const Events& events, std::int64_t startNs, std::int64_t endNs);

} // namespace fusebench::kineto
