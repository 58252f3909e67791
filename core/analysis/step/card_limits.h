// What a GPU can do at most, by its maker's data sheet.
#pragma once

#include "core/graph/dtype.h"

#include <optional>
#include <string>

namespace fusebench {

/// The least time that a card needs for a call.
struct Floor {
    double timeUs = 0;
    bool isOfMemory = true; ///< Or else of its arithmetic.
};

struct CardLimits {
    const char* name;
    double halfTflops; ///< Dense, on tensor cores.
    double tf32Tflops;
    double f32Tflops;
    double gigabytesPerSecond;

    /// Nothing for a type without such a figure.
    std::optional<double> tflops(DType dtype, bool allowsTf32) const;
    /// Nothing if it has arithmetic of such a type.
    std::optional<Floor> floorOf(double bytes, double flops, DType dtype, bool allowsTf32) const;
};

/// By the name that CUDA gives. Null for a card that is not listed.
const CardLimits* limitsOf(const std::string& deviceModel);

} // namespace fusebench
