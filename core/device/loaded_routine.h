// A routine on a device, ready to launch.
#pragma once

#include "core/device/device.h"

namespace fusebench {

/// What fills memory that should be written before it is read: NaN in every floating type.
constexpr unsigned char poison = 0xff;

class LoadedRoutine {
public:
    /// `buffers` are those that the launches name before the routine's own temporaries.
    LoadedRoutine(Device& device, const Routine& routine, std::vector<Memory> buffers);

    /// Runs once, holding each temporary only from its first launch through its last.
    /// Returns the most bytes of temporaries that were allocated at once.
    int64_t runFrugally();

    /// Allocates all temporaries, so that launch() does nothing but launch. It follows runFrugally().
    void allocateAll();
    const std::vector<Launch>& launch();

    std::optional<double> occupancy();

private:
    Module& moduleOf(const Launch& launch);
    void launchOne(const Launch& launch);

    Device& device_;
    const Routine& routine_;
    std::vector<Launch> launches_;
    std::vector<std::unique_ptr<Module>> modules_;
    std::vector<Memory> buffers_;
    int firstTemporary_;
};

} // namespace fusebench
