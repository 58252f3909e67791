// What else goes on on a GPU. NVML comes with the driver, and is loaded when first needed.
#pragma once

#include "core/protocol/messages.h"

namespace fusebench {

/// What NVML does not tell stays unknown.
GpuState stateOfGpu(const std::string& uuid);

/// Whether this host has an NVIDIA GPU that CUDA_VISIBLE_DEVICES does not hide, whether or not we can use it.
bool isGpuPresent();

/// Tells why times that are taken on a GPU may be too high: another program runs kernels there, or heat or
/// the power supply hold its clocks down. The card's own power cap is how it always works under load.
class DisturbanceWatch {
public:
    /// Before this process opens the GPU. In a container, NVML knows it by another id than it has there.
    explicit DisturbanceWatch(std::string uuid);

    /// Since the last call. Empty if nothing is known to disturb.
    std::string disturbance();

private:
    int busyStrangers();

    std::string uuid_;
    std::vector<unsigned> earlierProcesses_;
    bool wasBusy_ = false; ///< Before we ran anything.
    std::optional<unsigned> ownId_;
    unsigned long long seenUntilUs_ = 0;
};

} // namespace fusebench
