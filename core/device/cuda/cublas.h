// Matmuls through cuBLASLt, by the first algorithm that its heuristic names, as PyTorch runs them.
// Sums stay in f32 or f64 throughout, and f32 does not use TF32.
#pragma once

#include "core/device/device.h"

namespace fusebench {

/// The device's context must be current. Throws DeviceError if the library cannot be loaded.
std::unique_ptr<Module> makeCublasLt(Device& device);

} // namespace fusebench
