// Element types, and PyTorch's rules for combining them.
#pragma once

#include "core/support/enum_names.h"

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace fusebench {

/// The members after F64 can be read, sized and passed to library calls, but not computed with.
enum class DType : std::uint8_t {
    Bool,
    U8,
    I8,
    I16,
    I32,
    I64,
    U16,
    U32,
    F16,
    BF16,
    F32,
    F64,
    U64,
    F8E4M3,
    F8E5M2,
    F8E4M3Uz,
    F8E5M2Uz,
    F8E8M0,
    F4E2M1,
    C32,
    C64,
    C128,
};

/// As FX annotations write them.
constexpr auto enumNames(DType) {
    return std::array{"b8",         "u8",       "i8",     "i16",        "i32",        "i64",
                      "u16",        "u32",      "f16",    "bf16",       "f32",        "f64",
                      "u64",        "f8e4m3fn", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz", "f8e8m0fnu",
                      "f4e2m1fnx2", "c32",      "c64",    "c128"};
}

/// From "torch.float32", "torch.long" and the like.
std::optional<DType> dtypeFromTorch(std::string_view name);

/// "float32"
std::string torchName(DType dtype);

/// From "fp32", "bf16", "i1" and the like.
std::optional<DType> dtypeFromTriton(std::string_view name);

int elementBytes(DType dtype);

constexpr bool isComputable(DType dtype) {
    return dtype <= DType::F64;
}

constexpr bool isFloating(DType dtype) {
    return dtype >= DType::F16 && dtype <= DType::F64;
}

constexpr bool isHalf(DType dtype) {
    return dtype == DType::F16 || dtype == DType::BF16;
}

/// These two can be converted and moved. Kernels hold them as their 8-bit codes.
constexpr bool isFloat8(DType dtype) {
    return dtype == DType::F8E4M3 || dtype == DType::F8E5M2;
}

constexpr bool isUnsigned(DType dtype) {
    return dtype == DType::U8 || dtype == DType::U16 || dtype == DType::U32;
}

/// The type in which arithmetic is done: f32 for the 16-bit floats, otherwise the type itself.
constexpr DType arithmeticType(DType dtype) {
    return isHalf(dtype) ? DType::F32 : dtype;
}

/// In generated code: the type of an element in memory, and that of the register which holds it.
std::string memoryType(DType dtype);
std::string registerType(DType dtype);

/// An operand's say in type promotion. A lower rank counts only if its category (bool, integer,
/// floating) is higher than that of every operand above it.
enum class PromotionRank : std::uint8_t { PythonNumber, ZeroDimTensor, Tensor };

struct PromotionOperand {
    DType dtype = DType::F32;
    PromotionRank rank = PromotionRank::Tensor;
};

/// torch.result_type, with float32 as the default dtype.
DType promote(std::span<const PromotionOperand> operands);

} // namespace fusebench
