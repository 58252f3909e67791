// The entry points of the two backends. In a build without CUDA, its three say so.
#pragma once

#include "core/device/device.h"

namespace fusebench {

/// Throws WorkError if there is no host compiler.
DeviceInfo describeCpu();
std::unique_ptr<Device> openCpu();
std::unique_ptr<Module> makeCpuMatmul();
BuildReply buildForCpu(const std::string& source);
/// Removes the files of a build in progress, for a worker that must end at once.
void abandonCpuBuild();

/// Throws WorkError with the reason if there is none.
std::vector<DeviceInfo> listGpus();
/// Hides every other GPU from this process first, so it can be called only once, and not after listGpus().
std::unique_ptr<Device> openGpu(const std::string& uuid);
BuildReply buildForGpu(const Target& target, const std::string& source);

inline BuildReply build(const Target& target, const std::string& source) {
    return target.isCpu() ? buildForCpu(source) : buildForGpu(target, source);
}

} // namespace fusebench
