#include "core/device/cuda/cublas.h"

#include "core/device/cuda/library.h"
#include "core/plan/cublas_problem.h"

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

// As cublas_problem.cpp and _cublas.py have them.
static_assert(CUDA_R_32F == 0 && CUDA_R_64F == 1 && CUDA_R_16F == 2 && CUDA_R_16BF == 14);
static_assert(CUBLAS_COMPUTE_32F == 68 && CUBLAS_COMPUTE_64F == 70 && CUBLAS_COMPUTE_32F_FAST_TF32 == 77);
static_assert(CUBLASLT_MATMUL_DESC_TRANSA == 3 && CUBLASLT_MATMUL_DESC_TRANSB == 4 &&
              CUBLASLT_MATMUL_DESC_EPILOGUE == 7 && CUBLASLT_MATMUL_DESC_BIAS_POINTER == 8);
static_assert(CUBLASLT_EPILOGUE_BIAS == 4 && CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE == 2);
static_assert(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT == 5 && CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET == 6);
static_assert(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES == 1 &&
              CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK == 3);
static_assert(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES == 5 &&
              CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES == 8);
static_assert(sizeof(cublasLtMatmulHeuristicResult_t) == 96 &&
              offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize) == 64);

class CublasLt : public Module {
public:
    explicit CublasLt(Device& device) : workspace_(device.allocate(CublasProblem::workspaceBytes)) {
        check(api_.cublasLtCreate(&handle_));
    }

    void launch(const Launch& launch, std::vector<void*> pointers) override {
        const CublasProblem problem(launch);
        auto prepared = std::ranges::find_if(prepared_, [&](const Prepared& each) {
            return each.launch.gemm == launch.gemm && each.launch.arguments == launch.arguments;
        });
        if (prepared == prepared_.end()) {
            prepared = prepared_.insert(prepared, prepare(launch, problem));
        }
        if (problem.addsBias) {
            set(prepared->operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, pointers.at(3));
        }
        const std::array doubles{problem.alpha, problem.beta};
        const std::array singles{static_cast<float>(problem.alpha), static_cast<float>(problem.beta)};
        const auto factor = [&](size_t which) {
            return problem.scaleType == CUDA_R_64F ? static_cast<const void*>(&doubles.at(which))
                                                   : &singles.at(which);
        };
        const auto& layouts = prepared->layouts;
        check(api_.cublasLtMatmul(handle_, prepared->operation.get(), factor(0), pointers[2],
                                  layouts[0].get(), pointers[1], layouts[1].get(), factor(1),
                                  pointers.at(problem.beta == 0 ? 0 : 3), layouts[2].get(), pointers[0],
                                  layouts[3].get(), &prepared->algorithm, workspace_.get(),
                                  CublasProblem::workspaceBytes, nullptr));
    }

    std::optional<double> occupancy(const Launch& /*launch*/) override { return std::nullopt; }

private:
    using Layout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;

    struct Prepared {
        Launch launch;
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

    Layout layoutOf(const CublasProblem::Matrix& matrix, std::int32_t batch) const {
        cublasLtMatrixLayout_t made = nullptr;
        check(api_.cublasLtMatrixLayoutCreate(&made, static_cast<cudaDataType_t>(matrix.type), matrix.length,
                                              matrix.lines, matrix.lineStride));
        Layout layout(made, api_.cublasLtMatrixLayoutDestroy);
        if (batch > 1) {
            check(api_.cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                                        sizeof batch));
            check(api_.cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                        &matrix.batchStride, sizeof matrix.batchStride));
        }
        return layout;
    }

    Prepared prepare(const Launch& launch, const CublasProblem& problem) const {
        cublasLtMatmulDesc_t operation = nullptr;
        check(api_.cublasLtMatmulDescCreate(&operation, static_cast<cublasComputeType_t>(problem.computeType),
                                            static_cast<cudaDataType_t>(problem.scaleType)));
        Prepared prepared{launch, {operation, api_.cublasLtMatmulDescDestroy}};
        std::ranges::transform(problem.matrices, prepared.layouts.begin(), [&](const auto& matrix) {
            return layoutOf(matrix, static_cast<std::int32_t>(problem.batch));
        });
        set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA,
                          problem.matrices[0].isTurned ? CUBLAS_OP_T : CUBLAS_OP_N);
        set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB,
                          problem.matrices[1].isTurned ? CUBLAS_OP_T : CUBLAS_OP_N);
        if (problem.addsBias) {
            set<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
        }
        prepared.algorithm = chooseAlgorithm(prepared, problem);
        return prepared;
    }

    /// If the ranking is shorter than the position, its last.
    cublasLtMatmulAlgo_t chooseAlgorithm(const Prepared& prepared, const CublasProblem& problem) const {
        cublasLtMatmulPreference_t wishes = nullptr;
        check(api_.cublasLtMatmulPreferenceCreate(&wishes));
        const std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> owner(wishes,
                                                                      api_.cublasLtMatmulPreferenceDestroy);
        const auto wish = [&](int name, auto value) {
            check(api_.cublasLtMatmulPreferenceSetAttribute(
                wishes, static_cast<cublasLtMatmulPreferenceAttributes_t>(name), &value, sizeof value));
        };
        wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, CublasProblem::workspaceBytes);
        wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
             std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
        for (int name = CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES; const auto& matrix : problem.matrices) {
            wish(name++, static_cast<std::uint32_t>(matrix.alignmentBytes));
        }
        const auto& layouts = prepared.layouts;
        std::array<cublasLtMatmulHeuristicResult_t, CublasProblem::rankedAlgorithms> ranking{};
        int found = 0;
        check(api_.cublasLtMatmulAlgoGetHeuristic(handle_, prepared.operation.get(), layouts[0].get(),
                                                  layouts[1].get(), layouts[2].get(), layouts[3].get(),
                                                  wishes, count(ranking), ranking.data(), &found));
        check(found > 0 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED);
        return ranking.at(std::min(problem.algorithm, found - 1)).algo;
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
