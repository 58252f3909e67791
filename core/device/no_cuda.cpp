// Stands in for cuda/ in a build without CUDA.
#ifndef FUSEBENCH_CUDA_ROOT

#include "core/device/backends.h"

namespace fusebench {
namespace {

constexpr const char* reason = "Fusebench was built without CUDA";

} // namespace

std::vector<DeviceInfo> listGpus() {
    throw WorkError(reason);
}

std::unique_ptr<Device> openGpu(const std::string& /*uuid*/) {
    throw WorkError(reason);
}

BuildReply buildForGpu(const Target& /*target*/, const std::string& /*source*/) {
    return {.status = BuildReply::Status::NoCompiler, .log = reason};
}

} // namespace fusebench

#endif
