#include "core/device/cuda/cublas.h"

#include "core/device/cuda/library.h"

#include <bit>
#include <cublasLt.h>
#include <fmt/core.h>

namespace fusebench {
namespace {

struct Api {
    CudaLibrary library{"libcublasLt.so." + std::to_string(cudaMajorVersion())};

    FUSEBENCH_IMPORT(cublasLtCreate);
    FUSEBENCH_IMPORT(cublasLtGetStatusString);
    FUSEBENCH_IMPORT(cublasLtMatmul);
    FUSEBENCH_IMPORT(cublasLtMatmulAlgoGetHeuristic);
    FUSEBENCH_IMPORT(cublasLtMatmulDescCreate);
    FUSEBENCH_IMPORT(cublasLtMatmulDescDestroy);
    FUSEBENCH_IMPORT(cublasLtMatmulDescSetAttribute);
    FUSEBENCH_IMPORT(cublasLtMatmulPreferenceCreate);
    FUSEBENCH_IMPORT(cublasLtMatmulPreferenceDestroy);
    FUSEBENCH_IMPORT(cublasLtMatmulPreferenceSetAttribute);
    FUSEBENCH_IMPORT(cublasLtMatrixLayoutCreate);
    FUSEBENCH_IMPORT(cublasLtMatrixLayoutDestroy);
    FUSEBENCH_IMPORT(cublasLtMatrixLayoutSetAttribute);
};

/// What NVIDIA recommends for Hopper.
constexpr size_t workspaceBytes = size_t{32} << 20;

cudaDataType_t typeOf(DType dtype) {
    static const std::map<DType, cudaDataType_t> types{{DType::F16, CUDA_R_16F},
                                                       {DType::BF16, CUDA_R_16BF},
                                                       {DType::F32, CUDA_R_32F},
                                                       {DType::F64, CUDA_R_64F}};
    return types.at(dtype);
}

std::uint32_t alignmentOf(const void* pointer) {
    return 1U << std::countr_zero(std::bit_cast<std::uint64_t>(pointer) | 256U);
}

bool addsBias(const Gemm& gemm) {
    return gemm.beta == 1 && gemm.c == Gemm::Strides{0, 0, 1};
}

/// cuBLASLt's matrices are column-major, so it is asked for the transpose: b' @ a'.
class CublasLt : public Module {
public:
    explicit CublasLt(Device& device) : workspace_(device.allocate(workspaceBytes)) {
        check(api_.cublasLtCreate(&handle_));
    }

    void launch(const Launch& launch, std::vector<void*> pointers) override {
        const Gemm& gemm = launch.gemm.value();
        void* addend = gemm.beta == 0 || addsBias(gemm) ? pointers.at(0) : pointers.at(3);
        const Alignments alignments{alignmentOf(pointers.at(2)), alignmentOf(pointers.at(1)),
                                    alignmentOf(pointers.back()), alignmentOf(pointers[0])};
        auto prepared = std::ranges::find_if(prepared_, [&](const Prepared& each) {
            return each.gemm == gemm && each.alignments == alignments;
        });
        if (prepared == prepared_.end()) {
            prepared = prepared_.insert(prepared, prepare(gemm, alignments, pointers.back()));
        }
        if (addsBias(gemm)) {
            set(prepared->operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, pointers.at(3));
        }
        const std::array<double, 2> doubles{gemm.alpha, addsBias(gemm) ? 0 : gemm.beta};
        const std::array singles{static_cast<float>(doubles[0]), static_cast<float>(doubles[1])};
        const auto factor = [&](size_t which) {
            return gemm.dtype == DType::F64 ? static_cast<const void*>(&doubles.at(which))
                                            : &singles.at(which);
        };
        const auto& layouts = prepared->layouts;
        check(api_.cublasLtMatmul(handle_, prepared->operation.get(), factor(0), pointers[2],
                                  layouts[0].get(), pointers[1], layouts[1].get(), factor(1), addend,
                                  layouts[2].get(), pointers[0], layouts[3].get(), &prepared->algorithm,
                                  workspace_.get(), workspaceBytes, nullptr));
    }

    std::optional<double> occupancy(const Launch& /*launch*/) override { return std::nullopt; }

private:
    using Layout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;
    using Alignments =
        std::array<std::uint32_t, 4>; ///< Like the layouts: of b, a, the addend and the result.

    struct Prepared {
        Gemm gemm;
        Alignments alignments{};
        std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
        std::array<Layout, 4> layouts;
        cublasLtMatmulAlgo_t algorithm{};
    };

    void check(cublasStatus_t status) const {
        if (status != CUBLAS_STATUS_SUCCESS) {
            throw DeviceError(status == CUBLAS_STATUS_ALLOC_FAILED ? TrialStatus::OutOfMemory
                                                                   : TrialStatus::LaunchError,
                              fmt::format("cuBLASLt: {}", api_.cublasLtGetStatusString(status)));
        }
    }

    template <class Value>
    void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name, Value value) const {
        check(api_.cublasLtMatmulDescSetAttribute(operation, name, static_cast<const void*>(&value),
                                                  sizeof(Value)));
    }

    static bool isRowMajor(const Gemm::Strides& strides, int64_t rows, int64_t columns) {
        return (columns == 1 || strides.column == 1) && (rows == 1 || strides.row >= columns);
    }

    Layout layoutOf(const Gemm& gemm, const Gemm::Strides& strides, int64_t rows, int64_t columns) const {
        const bool byRows = isRowMajor(strides, rows, columns);
        const int64_t length = byRows ? columns : rows;
        const int64_t lines = byRows ? rows : columns;
        cublasLtMatrixLayout_t made = nullptr;
        check(api_.cublasLtMatrixLayoutCreate(&made, typeOf(gemm.dtype), length, lines,
                                              lines == 1 ? length : (byRows ? strides.row : strides.column)));
        Layout layout(made, api_.cublasLtMatrixLayoutDestroy);
        if (const auto batch = static_cast<std::int32_t>(gemm.batch); batch > 1) {
            check(api_.cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                                        sizeof batch));
            check(api_.cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                        &strides.batch, sizeof strides.batch));
        }
        return layout;
    }

    Prepared prepare(const Gemm& gemm, const Alignments& alignments, void* bias) const {
        cublasLtMatmulDesc_t operation = nullptr;
        const auto singlePrecision = gemm.allowsTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
        check(api_.cublasLtMatmulDescCreate(&operation,
                                            gemm.dtype == DType::F64 ? CUBLAS_COMPUTE_64F : singlePrecision,
                                            typeOf(arithmeticType(gemm.dtype))));
        const Gemm::Strides dense{gemm.m * gemm.n, gemm.n, 1};
        Prepared prepared{gemm,
                          alignments,
                          {operation, api_.cublasLtMatmulDescDestroy},
                          {layoutOf(gemm, gemm.b, gemm.k, gemm.n), layoutOf(gemm, gemm.a, gemm.m, gemm.k),
                           layoutOf(gemm, gemm.beta == 0 || addsBias(gemm) ? dense : gemm.c, gemm.m, gemm.n),
                           layoutOf(gemm, dense, gemm.m, gemm.n)}};
        set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA,
                          isRowMajor(gemm.b, gemm.k, gemm.n) ? CUBLAS_OP_N : CUBLAS_OP_T);
        set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB,
                          isRowMajor(gemm.a, gemm.m, gemm.k) ? CUBLAS_OP_N : CUBLAS_OP_T);
        if (addsBias(gemm)) {
            set<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
            set(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
        }
        prepared.algorithm = chooseAlgorithm(prepared);
        return prepared;
    }

    cublasLtMatmulAlgo_t chooseAlgorithm(const Prepared& prepared) const {
        cublasLtMatmulPreference_t wishes = nullptr;
        check(api_.cublasLtMatmulPreferenceCreate(&wishes));
        const std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> owner(wishes,
                                                                      api_.cublasLtMatmulPreferenceDestroy);
        const auto wish = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
            check(api_.cublasLtMatmulPreferenceSetAttribute(wishes, name, &value, sizeof value));
        };
        wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{workspaceBytes});
        wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
             std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
        wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, prepared.alignments[0]);
        wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, prepared.alignments[1]);
        wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
             std::min(prepared.alignments[2], prepared.alignments[3]));
        wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
             std::min(prepared.alignments[2], prepared.alignments[3]));
        const auto& layouts = prepared.layouts;
        cublasLtMatmulHeuristicResult_t best{};
        int found = 0;
        check(api_.cublasLtMatmulAlgoGetHeuristic(handle_, prepared.operation.get(), layouts[0].get(),
                                                  layouts[1].get(), layouts[2].get(), layouts[3].get(),
                                                  wishes, 1, &best, &found));
        check(found > 0 ? best.state : CUBLAS_STATUS_NOT_SUPPORTED);
        return best.algo;
    }

    Api api_;
    cublasLtHandle_t handle_ = nullptr; ///< It lives as long as the worker.
    Memory workspace_;
    std::vector<Prepared> prepared_;
};

} // namespace

std::unique_ptr<Module> makeCublasLt(Device& device) {
    try {
        return std::make_unique<CublasLt>(device);
    } catch (const WorkError& error) {
        throw DeviceError(TrialStatus::LaunchError, error.what());
    }
}

} // namespace fusebench
