#include "core/graph/unused_results.h"

#include "core/support/containers.h"

namespace fusebench {

std::map<int, int64_t> resultBytes(std::string_view op, DType operand, int known, const Sizes& sizes) {
    constexpr std::array withIndices{"sort",
                                     "topk",
                                     "kthvalue",
                                     "median",
                                     "nanmedian",
                                     "mode",
                                     "max",
                                     "min",
                                     "cummax",
                                     "cummin",
                                     "max_pool2d_with_indices",
                                     "max_pool3d_with_indices",
                                     "adaptive_max_pool2d",
                                     "adaptive_max_pool3d",
                                     "fractional_max_pool2d",
                                     "fractional_max_pool3d"};
    constexpr std::array withLogSumExp{"_scaled_dot_product_flash_attention",
                                       "_scaled_dot_product_flash_attention_for_cpu"};
    const auto bytes = [](const Sizes& shape, DType dtype) {
        return checkedMultiply(product(shape), elementBytes(dtype));
    };
    if (contains(withIndices, op)) {
        return {{0, bytes(sizes, operand)}, {1, bytes(sizes, DType::I64)}};
    }
    if (op == "native_dropout" || op == "_fused_dropout") {
        return {{0, bytes(sizes, operand)}, {1, bytes(sizes, DType::Bool)}};
    }
    if (op == "frexp") {
        return {{0, bytes(sizes, operand)}, {1, bytes(sizes, DType::I32)}};
    }
    if (op == "aminmax") {
        return {{0, bytes(sizes, operand)}, {1, bytes(sizes, operand)}};
    }
    if (contains(withLogSumExp, op) && known == 0 && !sizes.empty()) {
        return {{1, bytes({sizes.begin(), sizes.end() - 1}, arithmeticType(operand))}};
    }
    return {};
}

} // namespace fusebench
