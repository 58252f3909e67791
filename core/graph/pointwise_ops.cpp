#include "core/graph/pointwise_ops.h"

#include "core/support/numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace fusebench {
namespace {

using enum TypeRule;
using enum Accuracy;
using enum Domain;

/// Integer arithmetic wraps, as in PyTorch.
std::uint64_t bits(int64_t value) {
    return static_cast<std::uint64_t>(value);
}

int64_t integerPower(int64_t base, int64_t exponent) {
    if (exponent < 0) {
        return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
    }
    std::uint64_t result = 1;
    for (std::uint64_t factor = bits(base); exponent > 0; exponent /= 2, factor *= factor) {
        result *= exponent % 2 != 0 ? factor : 1;
    }
    return static_cast<int64_t>(result);
}

double realRemainder(double a, double b) {
    const double rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double realFloorDivide(double a, double b) {
    if (b == 0) {
        return a / b;
    }
    const double rest = std::fmod(a, b);
    return std::round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
}

/// PyTorch leaves integer division by zero open on a GPU. Ours gives 0, and never traps.
int64_t integerQuotient(int64_t a, int64_t b, bool floor) {
    if (b == 0 || b == -1) {
        return static_cast<int64_t>(bits(a) * bits(b));
    }
    return floor ? floorDivide(a, b) : a / b;
}

int64_t integerRest(int64_t a, int64_t b, bool floor) {
    return b == 0 ? 0 : static_cast<int64_t>(bits(a) - bits(integerQuotient(a, b, floor)) * bits(b));
}

/// The first two words of Philox4x32-10, with the offset as its counter.
int64_t philox(int64_t seed, int64_t offset) {
    constexpr std::uint64_t low = 0xffffffff;
    std::array<std::uint64_t, 4> words{bits(offset) & low, bits(offset) >> 32, 0, 0};
    for (std::uint64_t round = 0; round < 10; ++round) {
        const std::uint64_t first = words[0] * 0xd2511f53;
        const std::uint64_t second = words[2] * 0xcd9e8d57;
        words = {((second >> 32) ^ words[1] ^ (bits(seed) + round * 0x9e3779b9)) & low, second & low,
                 ((first >> 32) ^ words[3] ^ ((bits(seed) >> 32) + round * 0xbb67ae85)) & low, first & low};
    }
    return static_cast<int64_t>(words[0] | words[1] << 32);
}

#define ON(Type, ...)                                                                                        \
    []([[maybe_unused]] Type a, [[maybe_unused]] Type b, [[maybe_unused]] Type c) {                          \
        return static_cast<Type>(__VA_ARGS__);                                                               \
    }
#define REAL(...) ON(double, __VA_ARGS__)
#define INTEGER(...) ON(int64_t, __VA_ARGS__)
#define BOTH(...) REAL(__VA_ARGS__), INTEGER(__VA_ARGS__)

// clang-format off
constexpr PointwiseOp table[] = {
    {"add", 2, Promote, Rounded, "{0} + {1}", REAL(a + b), INTEGER(bits(a) + bits(b)), Any, "fb::plus({0}, {1})"},
    {"sub", 2, Promote, Rounded, "{0} - {1}", REAL(a - b), INTEGER(bits(a) - bits(b)), Any, "fb::minus({0}, {1})"},
    {"mul", 2, Promote, Rounded, "{0} * {1}", REAL(a * b), INTEGER(bits(a) * bits(b)), Any, "fb::times({0}, {1})"},
    {"div", 2, ToFloat, Rounded, "{0} / {1}", REAL(a / b), nullptr, SecondNonZero},
    {"fma", 3, Promote, Rounded, "fb::fma({0}, {1}, {2})", REAL(std::fma(a, b, c)), INTEGER(bits(a) * bits(b) + bits(c))},
    {"floor_divide", 2, Promote, Rounded, "fb::floorDivide({0}, {1})", REAL(realFloorDivide(a, b)), INTEGER(integerQuotient(a, b, true)), SecondNonZero},
    {"trunc_divide", 2, Promote, Rounded, "fb::truncDivide({0}, {1})", nullptr, INTEGER(integerQuotient(a, b, false)), SecondNonZero},
    {"remainder", 2, Promote, Rounded, "fb::floorModulo({0}, {1})", REAL(realRemainder(a, b)), INTEGER(integerRest(a, b, true)), SecondNonZero},
    {"fmod", 2, Promote, Exact, "fb::truncModulo({0}, {1})", REAL(std::fmod(a, b)), INTEGER(integerRest(a, b, false)), SecondNonZero},
    {"pow", 2, Promote, Library, "fb::pow({0}, {1})", REAL(std::pow(a, b)), INTEGER(integerPower(a, b)), FirstPositive},
    {"neg", 1, Promote, Exact, "-{0}", REAL(-a), INTEGER(0 - bits(a)), Any, "fb::negated({0})"},
    {"abs", 1, Promote, Exact, "fb::abs({0})", REAL(std::abs(a)), INTEGER(a < 0 ? 0 - bits(a) : bits(a))},
    {"sign", 1, Promote, Exact, "fb::sign({0})", BOTH((a > 0) - (a < 0))},
    {"relu", 1, Promote, Exact, "fb::relu({0})", BOTH(a < 0 ? 0 : a)},
    {"maximum", 2, Promote, Exact, "fb::maximum({0}, {1})", REAL(std::isnan(b) ? b : std::max(a, b)), INTEGER(std::max(a, b))},
    {"minimum", 2, Promote, Exact, "fb::minimum({0}, {1})", REAL(std::isnan(b) ? b : std::min(a, b)), INTEGER(std::min(a, b))},
    {"fmax", 2, Promote, Exact, "fb::fmax({0}, {1})", REAL(std::fmax(a, b)), INTEGER(std::max(a, b))},
    {"fmin", 2, Promote, Exact, "fb::fmin({0}, {1})", REAL(std::fmin(a, b)), INTEGER(std::min(a, b))},
    {"floor", 1, Promote, Exact, "fb::floor({0})", REAL(std::floor(a)), INTEGER(a)},
    {"ceil", 1, Promote, Exact, "fb::ceil({0})", REAL(std::ceil(a)), INTEGER(a)},
    {"trunc", 1, Promote, Exact, "fb::trunc({0})", REAL(std::trunc(a)), INTEGER(a)},
    {"round", 1, Promote, Exact, "fb::rint({0})", REAL(std::nearbyint(a)), INTEGER(a)},
    {"copysign", 2, ToFloat, Exact, "fb::copysign({0}, {1})", REAL(std::copysign(a, b)), nullptr},
    {"reciprocal", 1, ToFloat, Rounded, "1 / {0}", REAL(1 / a), nullptr, FirstPositive},
    {"sqrt", 1, ToFloat, Rounded, "fb::sqrt({0})", REAL(std::sqrt(a)), nullptr, FirstPositive},
    {"rsqrt", 1, ToFloat, Library, "fb::rsqrt({0})", REAL(1 / std::sqrt(a)), nullptr, FirstPositive},
    {"exp", 1, ToFloat, Library, "fb::exp({0})", REAL(std::exp(a)), nullptr},
    {"exp2", 1, ToFloat, Library, "fb::exp2({0})", REAL(std::exp2(a)), nullptr},
    {"expm1", 1, ToFloat, Library, "fb::expm1({0})", REAL(std::expm1(a)), nullptr},
    {"log", 1, ToFloat, Library, "fb::log({0})", REAL(std::log(a)), nullptr, FirstPositive},
    {"log2", 1, ToFloat, Library, "fb::log2({0})", REAL(std::log2(a)), nullptr, FirstPositive},
    {"log10", 1, ToFloat, Library, "fb::log10({0})", REAL(std::log10(a)), nullptr, FirstPositive},
    {"log1p", 1, ToFloat, Library, "fb::log1p({0})", REAL(std::log1p(a)), nullptr, FirstPositive},
    {"sigmoid", 1, ToFloat, Library, "fb::sigmoid({0})", REAL(1 / (1 + std::exp(-a))), nullptr},
    {"sin", 1, ToFloat, Library, "fb::sin({0})", REAL(std::sin(a)), nullptr},
    {"cos", 1, ToFloat, Library, "fb::cos({0})", REAL(std::cos(a)), nullptr},
    {"tan", 1, ToFloat, Library, "fb::tan({0})", REAL(std::tan(a)), nullptr},
    {"asin", 1, ToFloat, Library, "fb::asin({0})", REAL(std::asin(a)), nullptr, FirstWithinOne},
    {"acos", 1, ToFloat, Library, "fb::acos({0})", REAL(std::acos(a)), nullptr, FirstWithinOne},
    {"atan", 1, ToFloat, Library, "fb::atan({0})", REAL(std::atan(a)), nullptr},
    {"atan2", 2, ToFloat, Library, "fb::atan2({0}, {1})", REAL(std::atan2(a, b)), nullptr},
    {"hypot", 2, ToFloat, Library, "fb::hypot({0}, {1})", REAL(std::hypot(a, b)), nullptr},
    {"sinh", 1, ToFloat, Library, "fb::sinh({0})", REAL(std::sinh(a)), nullptr},
    {"cosh", 1, ToFloat, Library, "fb::cosh({0})", REAL(std::cosh(a)), nullptr},
    {"tanh", 1, ToFloat, Library, "fb::tanh({0})", REAL(std::tanh(a)), nullptr},
    {"asinh", 1, ToFloat, Library, "fb::asinh({0})", REAL(std::asinh(a)), nullptr},
    {"acosh", 1, ToFloat, Library, "fb::acosh({0})", REAL(std::acosh(a)), nullptr, FirstPositive},
    {"atanh", 1, ToFloat, Library, "fb::atanh({0})", REAL(std::atanh(a)), nullptr, FirstWithinOne},
    {"erf", 1, ToFloat, Library, "fb::erf({0})", REAL(std::erf(a)), nullptr},
    {"erfc", 1, ToFloat, Library, "fb::erfc({0})", REAL(std::erfc(a)), nullptr},
    {"eq", 2, ToBool, Exact, "{0} == {1}", BOTH(a == b)},
    {"ne", 2, ToBool, Exact, "{0} != {1}", BOTH(a != b)},
    {"lt", 2, ToBool, Exact, "{0} < {1}", BOTH(a < b)},
    {"le", 2, ToBool, Exact, "{0} <= {1}", BOTH(a <= b)},
    {"gt", 2, ToBool, Exact, "{0} > {1}", BOTH(a > b)},
    {"ge", 2, ToBool, Exact, "{0} >= {1}", BOTH(a >= b)},
    {"isnan", 1, ToBool, Exact, "fb::isNan({0})", REAL(std::isnan(a)), INTEGER(0)},
    {"isinf", 1, ToBool, Exact, "fb::isInfinite({0})", REAL(std::isinf(a)), INTEGER(0)},
    {"signbit", 1, ToBool, Exact, "fb::signBit({0})", REAL(std::signbit(a)), INTEGER(a < 0)},
    {"logical_not", 1, Logical, Exact, "!{0}", nullptr, INTEGER(a == 0)},
    {"logical_and", 2, Logical, Exact, "{0} && {1}", nullptr, INTEGER(a & b)},
    {"logical_or", 2, Logical, Exact, "{0} || {1}", nullptr, INTEGER(a | b)},
    {"logical_xor", 2, Logical, Exact, "{0} != {1}", nullptr, INTEGER(a ^ b)},
    {"bitwise_not", 1, Promote, Exact, "~{0}", nullptr, INTEGER(~a)},
    {"bitwise_and", 2, Promote, Exact, "{0} & {1}", nullptr, INTEGER(a & b)},
    {"bitwise_or", 2, Promote, Exact, "{0} | {1}", nullptr, INTEGER(a | b)},
    {"bitwise_xor", 2, Promote, Exact, "{0} ^ {1}", nullptr, INTEGER(a ^ b)},
    {"bitwise_left_shift", 2, Promote, Exact, "fb::shiftLeft({0}, {1})", nullptr, INTEGER(bits(b) > 63 ? 0 : bits(a) << b)},
    {"bitwise_right_shift", 2, Promote, Exact, "fb::shiftRight({0}, {1})", nullptr, INTEGER(a >> (bits(b) > 63 ? 63 : b))},
    {"unsigned_remainder", 2, Promote, Exact, "i64(fb::truncModulo<fb::u64>({0}, {1}))", nullptr, INTEGER(b == 0 ? 0 : bits(a) % bits(b)), SecondNonZero},
    {"philox", 2, Promote, Exact, "fb::philox({0}, {1})", nullptr, INTEGER(philox(a, b))},
    {"where", 3, Select, Exact, "{0} ? {1} : {2}", BOTH(a != 0 ? b : c)},
};
// clang-format on

} // namespace

std::span<const PointwiseOp> pointwiseOps() {
    return table;
}

const PointwiseOp* findPointwiseOp(std::string_view name) {
    const auto* found = std::find_if(std::begin(table), std::end(table),
                                     [&](const PointwiseOp& op) { return op.name == name; });
    return found == std::end(table) ? nullptr : found;
}

const PointwiseOp& pointwiseOp(std::string_view name) {
    const PointwiseOp* op = findPointwiseOp(name);
    if (op == nullptr) {
        throw InternalError("no pointwise op " + std::string(name));
    }
    return *op;
}

} // namespace fusebench
