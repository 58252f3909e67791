// What `ptxas -v` prints, whether NVRTC or Triton ran it.
#pragma once

#include "core/plan/trial.h"

#include <map>

namespace fusebench {

/// By entry function. Shared memory is the static part only.
std::map<std::string, Resources> readPtxasReport(std::string_view log);

} // namespace fusebench
