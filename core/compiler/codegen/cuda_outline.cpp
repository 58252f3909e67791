#include "core/compiler/codegen/cuda_outline.h"

namespace fusebench {
namespace {

KernelSpec withStrategyOf(KernelSpec kernel, const Config& config) {
    kernel.strategy.kind = kindOf(kernel, config);
    kernel.strategy.lanes = static_cast<int>(lanesOf(kernel, config));
    return kernel;
}

} // namespace

CudaOutline::CudaOutline(const KernelSpec& given, const Config& chosen)
    : CudaRoutineWriter(withStrategyOf(given, chosen)), config(chosen), geometry(geometryOf(kernel, config)),
      passes(passesOf(kernel.nest, shape)) {
    code.line("// {}: {} over {}.", kernel.name, nameOf(kernel.strategy.kind), shape.describe());
    code.line("using Index = {};", kernel.signature.indexType());
    for (const auto& [field, value] : config.entries()) {
        // Configs that differ only in what is not used give the same source, and are measured once.
        const bool isUsed = field == "R0_BLOCK" ? !kernel.strategy.holdsRows() : std::isupper(field[0]) != 0;
        if (isUsed) {
            code.line("constexpr int {} = {};", field, value);
        }
    }
    code.line("constexpr int THREADS = {};", geometry.threads);
    code.line("constexpr int LANES = {}; // Neighbouring elements in one access.", kernel.strategy.lanes);
    code.line("constexpr int STEPS = {}; // Accesses that a thread has in flight for each tensor.",
              geometry.steps);
}

void CudaOutline::openKernel(std::array<int64_t, 3> grid) {
    code.blank();
    const int64_t blocks = leastBlocks(kernel, config);
    const std::string bounds =
        blocks > 0 ? fmt::format("FB_LAUNCH_BOUNDS(THREADS, {})", blocks) : "__launch_bounds__(THREADS)";
    openFunction(
        code, fmt::format("FB_KERNEL void {}{}", geometry.cluster > 1 ? "FB_CLUSTER(CLUSTER) " : "", bounds),
        kernel.name, parameters);
    addLaunch(kernel.name, grid, geometry.threads);
}

} // namespace fusebench
