#include "core/analysis/step/card_limits.h"

#include <algorithm>
#include <array>

namespace fusebench {
namespace {

constexpr auto cards = std::to_array<CardLimits>({
    {"NVIDIA B200", 2250, 1100, 75, 7700},
    {"NVIDIA H200", 989, 495, 67, 4800},
    {"NVIDIA H200 NVL", 835, 418, 60, 4800},
    {"NVIDIA H100 80GB HBM3", 989, 495, 67, 3350},
    {"NVIDIA H100 NVL", 835, 418, 60, 3900},
    {"NVIDIA H100 PCIe", 756, 378, 51, 2000},
    {"NVIDIA A100-SXM4-80GB", 312, 156, 19.5, 2039},
    {"NVIDIA A100-SXM4-40GB", 312, 156, 19.5, 1555},
    {"NVIDIA A100 80GB PCIe", 312, 156, 19.5, 1935},
    {"NVIDIA A100-PCIE-40GB", 312, 156, 19.5, 1555},
    {"NVIDIA L40S", 362, 183, 91.6, 864},
    {"NVIDIA L4", 121, 60, 30.3, 300},
    {"NVIDIA A10", 125, 62.5, 31.2, 600},
});

} // namespace

std::optional<double> CardLimits::tflops(DType dtype, bool allowsTf32) const {
    if (dtype == DType::BF16 || dtype == DType::F16) {
        return halfTflops;
    }
    if (dtype == DType::F32) {
        return allowsTf32 ? tf32Tflops : f32Tflops;
    }
    return isFloat8(dtype) ? std::optional(2 * halfTflops) : std::nullopt;
}

std::optional<Floor> CardLimits::floorOf(double bytes, double flops, DType dtype, bool allowsTf32) const {
    const auto rate = tflops(dtype, allowsTf32);
    if (flops > 0 && !rate) {
        return std::nullopt;
    }
    const Floor ofMemory{bytes / gigabytesPerSecond / 1e3};
    const Floor ofArithmetic{flops / rate.value_or(1) / 1e6, false};
    return ofArithmetic.timeUs > ofMemory.timeUs ? ofArithmetic : ofMemory;
}

const CardLimits* limitsOf(const std::string& deviceModel) {
    const auto found = std::ranges::find(cards, deviceModel, &CardLimits::name);
    return found != cards.end() ? &*found : nullptr;
}

} // namespace fusebench
