// What the users of CUPTI's profilers share.
#pragma once

#include "core/device/cuda/library.h"

#include <cuda.h>
#include <cupti_result.h>

namespace fusebench {

CudaLibrary openCupti();

/// Throws DeviceError unless it is success. Where the host refuses counters, that says how to allow them.
void checkCupti(CUptiResult result, const char* doing);

/// Ends the timer's records, and starts CUPTI's profilers. Returns the context that they are to watch.
CUcontext startProfilers();

} // namespace fusebench

/// The parameters of one of CUPTI's calls, with their size and the given members.
#define FUSEBENCH_CUPTI_PARAMETERS(call, ...)                                                                \
    CUpti_##call##_Params {                                                                                  \
        .structSize = CUpti_##call##_Params_STRUCT_SIZE, __VA_ARGS__                                         \
    }
