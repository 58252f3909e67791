// The CUDA driver API.
#pragma once

#include "core/device/cuda/library.h"

#include <cuda.h>

namespace fusebench {

struct Driver {
    CudaLibrary library{"libcuda.so.1", true};

    FUSEBENCH_IMPORT(cuInit);
    FUSEBENCH_IMPORT(cuGetErrorString);
    FUSEBENCH_IMPORT(cuDriverGetVersion);
    FUSEBENCH_IMPORT(cuDeviceGetCount);
    FUSEBENCH_IMPORT(cuDeviceGet);
    FUSEBENCH_IMPORT(cuDeviceGetName);
    FUSEBENCH_IMPORT(cuDeviceGetUuid);
    FUSEBENCH_IMPORT(cuDeviceGetAttribute);
    FUSEBENCH_IMPORT(cuDeviceTotalMem);
    FUSEBENCH_IMPORT(cuDevicePrimaryCtxRetain);
    FUSEBENCH_IMPORT(cuCtxSetCurrent);
    FUSEBENCH_IMPORT(cuStreamSynchronize);
    FUSEBENCH_IMPORT(cuMemAlloc);
    FUSEBENCH_IMPORT(cuMemFree);
    FUSEBENCH_IMPORT(cuMemAllocHost);
    FUSEBENCH_IMPORT(cuMemFreeHost);
    FUSEBENCH_IMPORT(cuMemGetInfo);
    FUSEBENCH_IMPORT(cuMemsetD8Async);
    FUSEBENCH_IMPORT(cuMemcpyAsync);
    FUSEBENCH_IMPORT(cuMemcpyHtoD);
    FUSEBENCH_IMPORT(cuMemcpyDtoH);
    FUSEBENCH_IMPORT(cuModuleLoadData);
    FUSEBENCH_IMPORT(cuModuleUnload);
    FUSEBENCH_IMPORT(cuModuleGetFunction);
    FUSEBENCH_IMPORT(cuFuncSetAttribute);
    FUSEBENCH_IMPORT(cuLaunchKernelEx);
    FUSEBENCH_IMPORT(cuTensorMapEncodeTiled);
    FUSEBENCH_IMPORT(cuOccupancyMaxActiveBlocksPerMultiprocessor);
    FUSEBENCH_IMPORT(cuEventCreate);
    FUSEBENCH_IMPORT(cuEventDestroy);
    FUSEBENCH_IMPORT(cuEventRecord);
    // By its first name, which drivers before 12.8 have too.
    decltype(&::cuEventElapsedTime) eventElapsedTime =
        reinterpret_cast<decltype(&::cuEventElapsedTime)>(library.find("cuEventElapsedTime"));
};

/// Loads the driver on first use. Throws WorkError if there is none.
const Driver& driver();

/// Throws DeviceError, of the kind that the result means, unless it is success.
void checkCuda(CUresult result, const char* doing);

/// Waits for all work. Everything runs in order on the default stream.
void synchronize();

int deviceAttribute(CUdevice device, CUdevice_attribute attribute);

} // namespace fusebench
