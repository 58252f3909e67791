#include "core/graph/scalar.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace fusebench {
namespace {

/// The layout of a 16-bit float.
struct HalfFormat {
    int fractionBits;
    int bias;

    int topExponent() const { return 2 * bias + 1; }
};

HalfFormat halfFormat(DType dtype) {
    return dtype == DType::F16 ? HalfFormat{10, 15} : HalfFormat{7, 127};
}

std::uint64_t encodeHalf(double value, HalfFormat format) {
    const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
    const auto infinity = static_cast<std::uint64_t>(format.topExponent()) << format.fractionBits;
    if (!std::isfinite(value)) {
        return std::isnan(value) ? 0x7fff : sign | infinity;
    }
    const int exponent = std::max(value == 0 ? -format.bias : std::ilogb(value), 1 - format.bias);
    const double units = std::nearbyint(std::ldexp(std::abs(value), format.fractionBits - exponent));
    // The leading one of `units` carries into the exponent field, also when rounding overflows.
    const auto bits = (static_cast<std::uint64_t>(exponent + format.bias - 1) << format.fractionBits) +
                      static_cast<std::uint64_t>(units);
    return sign | std::min(bits, infinity);
}

double decodeHalf(std::uint64_t bits, HalfFormat format) {
    const int exponent = static_cast<int>((bits & 0x7fff) >> format.fractionBits);
    const int fraction = static_cast<int>(bits & ((1U << format.fractionBits) - 1));
    const int units = exponent == 0 ? fraction : fraction + (1 << format.fractionBits);
    double size = std::ldexp(units, std::max(exponent, 1) - format.bias - format.fractionBits);
    if (exponent == format.topExponent()) {
        size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
    }
    return (bits & 0x8000) != 0 ? -size : size;
}

std::int64_t wrap(std::uint64_t bits, DType dtype) {
    const int unused = 64 - 8 * elementBytes(dtype);
    bits <<= unused;
    return isUnsigned(dtype) ? static_cast<std::int64_t>(bits >> unused)
                             : static_cast<std::int64_t>(bits) >> unused;
}

} // namespace

Scalar Scalar::to(DType target) const {
    if (target == DType::Bool) {
        return ofBool(asReal() != 0);
    }
    if (target == DType::F64) {
        return ofReal(asReal());
    }
    if (isFloating(target)) {
        const double single = isFloating(dtype) ? static_cast<float>(real) : static_cast<float>(integer);
        const HalfFormat format = halfFormat(target);
        return {target, 0, isHalf(target) ? decodeHalf(encodeHalf(single, format), format) : single};
    }
    std::int64_t whole = integer;
    if (isFloating(dtype)) {
        // C++ and PyTorch leave the result open for what does not fit.
        whole = std::abs(real) < 0x1p63 ? static_cast<std::int64_t>(real)
                                        : std::numeric_limits<std::int64_t>::min();
    }
    return {target, wrap(static_cast<std::uint64_t>(whole), target), 0};
}

Scalar Scalar::load(DType dtype, const char* bytes) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes, elementBytes(dtype));
    switch (dtype) {
    case DType::Bool:
        return ofBool(bits != 0);
    case DType::F16:
    case DType::BF16:
        return {dtype, 0, decodeHalf(bits, halfFormat(dtype))};
    case DType::F32:
        return {dtype, 0, std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
    case DType::F64:
        return ofReal(std::bit_cast<double>(bits));
    default:
        return {dtype, wrap(bits, dtype), 0};
    }
}

void Scalar::store(char* bytes) const {
    auto bits = static_cast<std::uint64_t>(integer);
    if (isHalf(dtype)) {
        bits = encodeHalf(real, halfFormat(dtype));
    } else if (dtype == DType::F32) {
        bits = std::bit_cast<std::uint32_t>(static_cast<float>(real));
    } else if (dtype == DType::F64) {
        bits = std::bit_cast<std::uint64_t>(real);
    }
    std::memcpy(bytes, &bits, elementBytes(dtype));
}

} // namespace fusebench
