#include "core/device/cuda/cupti.h"

#include "core/device/cuda/driver.h"
#include "core/device/device.h"

#include <cupti_activity.h>
#include <cupti_profiler_target.h>
#include <fmt/core.h>

namespace fusebench {
namespace {

struct Api {
    CudaLibrary library = openCupti();

    FUSEBENCH_IMPORT(cuptiGetResultString);
    FUSEBENCH_IMPORT(cuptiActivityDisable);
    FUSEBENCH_IMPORT(cuptiProfilerInitialize);
};

} // namespace

CudaLibrary openCupti() {
    return CudaLibrary("libcupti.so." + std::to_string(cudaMajorVersion()));
}

void checkCupti(CUptiResult result, const char* doing) {
    if (result == CUPTI_SUCCESS) {
        return;
    }
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
        throw DeviceError(TrialStatus::TimerError,
                          "this host keeps the GPU's counters for root. Run as root, in a container with "
                          "--cap-add=SYS_ADMIN, or "
                          "have the nvidia module loaded with NVreg_RestrictProfilingToAdminUsers=0");
    }
    const char* name = "an unknown error";
    Api().cuptiGetResultString(result, &name);
    throw DeviceError(
        TrialStatus::TimerError,
        fmt::format(
            "CUPTI gave {} in {}. A sandbox or a virtual GPU may hide the counters, and another profiler or "
            "DCGM may hold them (dcgmi profile --pause)",
            name, doing));
}

CUcontext startProfilers() {
    const Api api;
    api.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    auto parameters = FUSEBENCH_CUPTI_PARAMETERS(Profiler_Initialize);
    checkCupti(api.cuptiProfilerInitialize(&parameters), "starting its profiler");
    CUcontext context = nullptr;
    checkCuda(driver().cuDevicePrimaryCtxRetain(&context, 0), "opening the GPU");
    return context;
}

} // namespace fusebench
