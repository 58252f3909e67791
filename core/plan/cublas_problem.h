// A Gemm in cuBLASLt's terms, for the worker and for the runtime in Python alike. Its matrices are
// column-major, so it is asked for the transpose: b' @ a'.
#pragma once

#include "core/plan/candidate.h"

namespace fusebench {

struct CublasProblem {
    /// What NVIDIA recommends for Hopper.
    static constexpr int64_t workspaceBytes = int64_t{32} << 20;
    static constexpr int rankedAlgorithms = 8;

    struct Matrix {
        int type = 0; ///< A cudaDataType_t.
        int64_t length = 0;
        int64_t lines = 0;
        int64_t lineStride = 0;
        int64_t batchStride = 0;
        int64_t alignmentBytes = 0;
        bool isTurned = false;
    };

    std::array<Matrix, 4> matrices; ///< b, a, the addend and the result.
    int computeType = 0;            ///< A cublasComputeType_t.
    int scaleType = 0;
    bool addsBias = false; ///< The launch's c is then a bias, and the addend counts for nothing.
    int64_t batch = 1;
    double alpha = 1;
    double beta = 0;
    int algorithm = 0;

    /// The launch has a Gemm, and its buffers lie at multiples of 16 bytes.
    explicit CublasProblem(const Launch& launch);
};

} // namespace fusebench
