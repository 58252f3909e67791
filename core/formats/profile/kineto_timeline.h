// The last stage of reading a profile: its median step, event by event.
#pragma once

#include "core/formats/profile/kineto_work.h"

namespace fusebench::kineto {

/// The work must be in order of its start. Nothing if there is no complete step or, with a warning, if that
/// is over limits::stepEvents.
std::optional<Timeline> timelineOf(Events& events, const Attribution& attribution, const Job& job);

} // namespace fusebench::kineto
