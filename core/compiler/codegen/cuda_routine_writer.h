// What the writers of CUDA kernels share: the source so far, its launches, and the second launch that merges
// the states of many blocks.
#pragma once

#include "core/compiler/codegen/cuda_expressions.h"

namespace fusebench {

/// Of a matmul's weights, while the earlier launch ends. More would queue before that launch's own loads.
constexpr int64_t mostPrefetchedBytes = 4 << 20;

class CudaRoutineWriter {
protected:
    explicit CudaRoutineWriter(KernelSpec given);

    Launch& addLaunch(const std::string& entry, std::array<int64_t, 3> grid, int64_t threads);
    /// Must come before a kernel's first load or store.
    void awaitEarlierLaunch();
    /// Scratch memory in which each of `parts` blocks, or groups of blocks, leaves its states of the
    /// reductions. Call it before the first function is opened.
    void addPartials(const std::vector<ExprId>& reductions, int64_t parts);
    /// Merges the states of `Count` threads that lie `Stride` apart, given as "Stride, Count".
    void combine(const std::vector<ExprId>& reductions, const std::string& strideAndCount);
    void declareState(ExprId reduction);
    void writeStores(const std::vector<Store>& stores);
    /// With the second launch, if there are partials. The headers follow those of every kernel.
    Routine finish(const std::string& headers = "");
    /// The body of the function that merges the partials. Returns how many blocks it needs.
    int64_t writeMerging(const char* block, int64_t threads);
    Routine takeRoutine(const std::string& prelude);

    const KernelSpec kernel;
    const NestShape& shape;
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
