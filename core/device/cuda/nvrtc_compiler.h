#pragma once

#include <string>

namespace fusebench {

/// "NVRTC 13.0". Throws WorkError if NVRTC is missing. See also buildForGpu().
std::string nvrtcName();

} // namespace fusebench
