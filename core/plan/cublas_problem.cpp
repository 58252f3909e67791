#include "core/plan/cublas_problem.h"

#include <map>
#include <numeric>

namespace fusebench {
namespace {

// The values of library_types.h and cublas_api.h, which only the worker is built with.
constexpr int compute32F = 68, compute64F = 70, compute32FFastTf32 = 77;

int cudaTypeOf(DType dtype) {
    static const std::map<DType, int> types{
        {DType::F32, 0}, {DType::F64, 1}, {DType::F16, 2}, {DType::BF16, 14}};
    return types.at(dtype);
}

CublasProblem::Matrix matrixOf(DType dtype, const Gemm::Strides& strides, int64_t rows, int64_t columns,
                               int64_t offsetBytes) {
    const bool isRowMajor = (columns == 1 || strides.column == 1) && (rows == 1 || strides.row >= columns);
    const int64_t length = isRowMajor ? columns : rows;
    const int64_t lines = isRowMajor ? rows : columns;
    const int64_t lineStride = isRowMajor ? strides.row : strides.column;
    return {cudaTypeOf(dtype),
            length,
            lines,
            lines == 1 ? length : lineStride,
            strides.batch,
            std::gcd<int64_t>(offsetBytes, 16),
            !isRowMajor};
}

} // namespace

CublasProblem::CublasProblem(const Launch& launch) {
    const Gemm& gemm = launch.gemm.value();
    const auto offsetOf = [&](size_t argument) {
        return argument < launch.arguments.size() ? std::get<Pointer>(launch.arguments[argument]).offsetBytes
                                                  : 0;
    };
    addsBias = gemm.beta == 1 && gemm.c == Gemm::Strides{0, 0, 1};
    batch = gemm.batch;
    alpha = gemm.alpha;
    beta = addsBias ? 0 : gemm.beta;
    algorithm = gemm.algorithm;
    const Gemm::Strides dense{gemm.m * gemm.n, gemm.n, 1};
    const int64_t resultOffsets = std::gcd(offsetOf(0), offsetOf(3));
    matrices = {matrixOf(gemm.dtype, gemm.b, gemm.k, gemm.n, offsetOf(2)),
                matrixOf(gemm.dtype, gemm.a, gemm.m, gemm.k, offsetOf(1)),
                matrixOf(gemm.resultType(), beta == 0 ? dense : gemm.c, gemm.m, gemm.n, resultOffsets),
                matrixOf(gemm.resultType(), dense, gemm.m, gemm.n, resultOffsets)};
    const int singlePrecision = gemm.allowsTf32 ? compute32FFastTf32 : compute32F;
    computeType = gemm.dtype == DType::F64 ? compute64F : singlePrecision;
    scaleType = cudaTypeOf(arithmeticType(gemm.dtype));
}

} // namespace fusebench
