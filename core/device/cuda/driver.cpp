#include "core/device/cuda/driver.h"

#include "core/device/device.h"

#include <fmt/core.h>

namespace fusebench {

const Driver& driver() {
    static const Driver loaded;
    return loaded;
}

void checkCuda(CUresult result, const char* doing) {
    if (result == CUDA_SUCCESS) {
        return;
    }
    TrialStatus status = TrialStatus::LaunchError;
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        status = TrialStatus::OutOfMemory;
        break;
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        status = TrialStatus::Timeout;
        break;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_LAUNCH_FAILED:
        status = TrialStatus::Fault;
        break;
    default:
        break;
    }
    const char* text = nullptr;
    driver().cuGetErrorString(result, &text);
    throw DeviceError(status, fmt::format("{}: {}", doing,
                                          text != nullptr ? text : "CUDA error " + std::to_string(result)));
}

void synchronize() {
    checkCuda(driver().cuStreamSynchronize(nullptr), "running a kernel");
}

int deviceAttribute(CUdevice device, CUdevice_attribute attribute) {
    int value = 0;
    checkCuda(driver().cuDeviceGetAttribute(&value, attribute, device), "asking about the GPU");
    return value;
}

} // namespace fusebench
