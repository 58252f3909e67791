#include "core/compiler/codegen/cuda_geometry.h"

namespace fusebench {

int64_t lanesOf(const KernelSpec& kernel, const Config& config) {
    return std::min<int64_t>(kernel.strategy.lanes, config.find("lanes").value_or(kernel.strategy.lanes));
}

int64_t xLanes(const KernelSpec& kernel) {
    return !kernel.strategy.walksRows() || kernel.shape.reducesColumns() ? kernel.strategy.lanes : 1;
}

int64_t rLanes(const KernelSpec& kernel) {
    return kernel.strategy.lanes / xLanes(kernel);
}

KernelKind kindOf(const KernelSpec& kernel, const Config& config) {
    const auto holds = config.find("persistent");
    return !holds ? kernel.strategy.kind : (*holds == 1 ? KernelKind::Persistent : KernelKind::Looped);
}

Geometry geometryOf(const KernelSpec& kernel, const Config& config) {
    Geometry geometry;
    const int64_t lanes = lanesOf(kernel, config);
    const int64_t across = std::min(xLanes(kernel), lanes);
    geometry.xThreads = config["XBLOCK"] / across;
    if (kernel.strategy.isTiled()) {
        geometry.rThreads = config["YBLOCK"] / kernel.strategy.tileLanes;
        geometry.threads = geometry.xThreads * geometry.rThreads;
        geometry.steps = kernel.strategy.tileLanes;
        return geometry;
    }
    geometry.threads = config["num_warps"] * warpThreads;
    if (kernel.strategy.kind == KernelKind::Pointwise) {
        return {geometry.threads, geometry.threads, 1, geometry.xThreads / geometry.threads};
    }
    geometry.rThreads = geometry.threads / geometry.xThreads;
    geometry.cluster = config.find("CLUSTER").value_or(1);
    if (const int64_t perStep = geometry.cluster * geometry.rThreads * (lanes / across); perStep > 0) {
        const bool whole = Strategy{kindOf(kernel, config)}.holdsRows();
        geometry.steps = whole ? ceilDivide(kernel.shape.length, perStep) : config["R0_BLOCK"] / perStep;
    }
    return geometry;
}

int64_t leastBlocks(const KernelSpec& kernel, const Config& config) {
    const int64_t cap = config.find("maxnreg").value_or(uncappedRegisters);
    return cap < uncappedRegisters ? registersPerMultiprocessor / (cap * geometryOf(kernel, config).threads)
                                   : 0;
}

} // namespace fusebench
