// One element of a tensor, on the host.
#pragma once

#include "core/graph/dtype.h"

#include <cstdint>

namespace fusebench {

/// Floating types use `real`; integers and bool use `integer`. The other field is 0.
struct Scalar {
    DType dtype = DType::I64;
    std::int64_t integer = 0;
    double real = 0;

    static Scalar ofBool(bool value) { return {DType::Bool, value ? 1 : 0, 0}; }
    static Scalar ofInteger(std::int64_t value) { return {DType::I64, value, 0}; }
    static Scalar ofReal(double value) { return {DType::F64, 0, value}; }

    double asReal() const { return isFloating(dtype) ? real : static_cast<double>(integer); }

    /// Converts as PyTorch does: floats round to nearest even (16-bit ones by way of f32), integers
    /// wrap, and floats become integers by truncation.
    Scalar to(DType target) const;

    /// Little-endian bytes, elementBytes(dtype) of them.
    static Scalar load(DType dtype, const char* bytes);
    void store(char* bytes) const;
};

} // namespace fusebench
