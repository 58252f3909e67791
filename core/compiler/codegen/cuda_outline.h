// The constants and the head of a CUDA kernel whose threads a Geometry lays out.
#pragma once

#include "core/compiler/codegen/cuda_geometry.h"
#include "core/compiler/codegen/cuda_routine_writer.h"

namespace fusebench {

class CudaOutline : protected CudaRoutineWriter {
public:
    /// Writes the constants. From here on, the kernel has the strategy that the config chooses.
    CudaOutline(const KernelSpec& given, const Config& chosen);

protected:
    /// Opens the first launch's function.
    void openKernel(std::array<int64_t, 3> grid);

    const Config& config;
    const Geometry geometry;
    const std::vector<Pass> passes;
};

} // namespace fusebench
