// What the writers of CUDA kernels share: the source so far, its launches, and the second launch that merges
// the states of many blocks.
#pragma once

#include "core/compiler/codegen/cuda_expressions.h"
#include "core/compiler/codegen/cuda_geometry.h"

namespace fusebench {

class CudaOutline {
public:
    /// Writes the constants.
    CudaOutline(const KernelSpec& kernel, const Config& config);

protected:
    /// Opens the first launch's function.
    void openKernel(std::array<int64_t, 3> grid);
    /// Scratch memory in which each of `parts` blocks, or groups of blocks, leaves its states of the
    /// reductions. Call it before openKernel().
    void addPartials(const std::vector<ExprId>& reductions, int64_t parts);
    /// Merges the states of `Count` threads that lie `Stride` apart, given as "Stride, Count".
    void combine(const std::vector<ExprId>& reductions, const std::string& strideAndCount);
    void declareState(ExprId reduction);
    void writeStores(const std::vector<Store>& stores);
    /// With the second launch, if there are partials.
    Routine finish();
    /// The body of the function that merges the partials. Returns how many blocks it needs.
    int64_t writeMerging(const char* block, int64_t threads);
    Routine takeRoutine(const std::string& prelude);

    const KernelSpec kernel; ///< With the strategy that the config chooses.
    const NestShape& shape;
    const Config& config;
    const Geometry geometry;
    const std::vector<Pass> passes;
    CodeWriter code;
    CudaExpressions expressions;
    std::vector<std::string> parameters;
    std::map<ExprId, std::string> partials;

private:
    /// The stores that follow the merging, by the axes that they run over.
    std::map<std::vector<int>, std::vector<Store>> finalStores() const;
    void writeSecondLaunch();
    void mergePartials(const std::vector<int>& axes, const std::string& block,
                       const std::vector<Store>& stores);

    std::vector<int> buffers_;
    int64_t parts_ = 0;
    Routine routine_;
};

} // namespace fusebench
