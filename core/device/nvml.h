// What else goes on on a GPU. NVML comes with the driver, and is loaded when first needed.
#pragma once

#include "core/protocol/messages.h"

namespace fusebench {

/// What NVML does not tell stays unknown. With `isBrief`, only what GpuState::disturbance() needs.
GpuState stateOfGpu(const std::string& uuid, bool isBrief = false);

} // namespace fusebench
