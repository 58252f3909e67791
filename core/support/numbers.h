// Integer arithmetic on sizes and indices.
#pragma once

#include "core/support/error.h"

#include <bit>
#include <cstdint>
#include <span>

namespace fusebench {

using std::int64_t;

constexpr int64_t floorDivide(int64_t a, int64_t b) {
    const int64_t quotient = a / b;
    return (a % b != 0 && (a < 0) != (b < 0)) ? quotient - 1 : quotient;
}

constexpr int64_t floorModulo(int64_t a, int64_t b) {
    const int64_t rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/// For a >= 0 and b > 0.
constexpr int64_t ceilDivide(int64_t a, int64_t b) {
    return a / b + (a % b != 0 ? 1 : 0);
}

constexpr int64_t nextPowerOfTwo(int64_t value) {
    return value <= 1 ? 1 : static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

/// Sizes come from users' files, so an overflow is their error and not ours.
inline int64_t checkedMultiply(int64_t a, int64_t b) {
    int64_t result = 0;
    if (__builtin_mul_overflow(a, b, &result)) {
        throw SizeError("a size overflows 64 bits");
    }
    return result;
}

inline int64_t checkedAdd(int64_t a, int64_t b) {
    int64_t result = 0;
    if (__builtin_add_overflow(a, b, &result)) {
        throw SizeError("a size overflows 64 bits");
    }
    return result;
}

inline int64_t product(std::span<const int64_t> values) {
    int64_t result = 1;
    for (const int64_t value : values) {
        result = checkedMultiply(result, value);
    }
    return result;
}

/// A container's size as the signed type that our ids use.
template <class Container> int count(const Container& container) {
    return static_cast<int>(container.size());
}

} // namespace fusebench
