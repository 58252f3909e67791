#include "core/graph/dtype.h"
#include <map>

namespace fusebench {
namespace {

struct Row {
    int bytes;
    std::string_view torchName;
    std::string_view torchAlias;
};

/// In the order of DType.
constexpr std::array<Row, enumNames(DType{}).size()> rows{{
    {1, "bool", ""},
    {1, "uint8", ""},
    {1, "int8", ""},
    {2, "int16", "short"},
    {4, "int32", "int"},
    {8, "int64", "long"},
    {2, "uint16", ""},
    {4, "uint32", ""},
    {2, "float16", "half"},
    {2, "bfloat16", ""},
    {4, "float32", "float"},
    {8, "float64", "double"},
    {8, "uint64", ""},
    {1, "float8_e4m3fn", ""},
    {1, "float8_e5m2", ""},
    {1, "float8_e4m3fnuz", ""},
    {1, "float8_e5m2fnuz", ""},
    {1, "float8_e8m0fnu", ""},
    {1, "float4_e2m1fn_x2", ""},
    {4, "complex32", "chalf"},
    {8, "complex64", "cfloat"},
    {16, "complex128", "cdouble"},
}};

int category(DType dtype) {
    return isFloating(dtype) ? 2 : (dtype == DType::Bool ? 0 : 1);
}

DType promotePair(DType a, DType b) {
    if (a == b || category(a) != category(b)) {
        return category(a) >= category(b) ? a : b;
    }
    if (isHalf(a) && isHalf(b)) {
        return DType::F32;
    }
    if (isUnsigned(a) != isUnsigned(b)) {
        const DType unsignedType = isUnsigned(a) ? a : b;
        const DType signedType = isUnsigned(a) ? b : a;
        if (elementBytes(signedType) > elementBytes(unsignedType)) {
            return signedType;
        }
        return unsignedType == DType::U8 ? DType::I16 : DType::I64;
    }
    return elementBytes(a) >= elementBytes(b) ? a : b;
}

} // namespace

std::string torchName(DType dtype) {
    return std::string(rows.at(static_cast<size_t>(dtype)).torchName);
}

std::optional<DType> dtypeFromTorch(std::string_view name) {
    constexpr std::string_view prefix = "torch.";
    if (!name.starts_with(prefix) || name == prefix) {
        return std::nullopt;
    }
    name.remove_prefix(prefix.size());
    for (size_t i = 0; i < rows.size(); ++i) {
        if (rows[i].torchName == name || rows[i].torchAlias == name) {
            return static_cast<DType>(i);
        }
    }
    return std::nullopt;
}

std::optional<DType> dtypeFromTriton(std::string_view name) {
    static const std::map<std::string_view, DType> names{
        {"i1", DType::Bool},      {"u1", DType::Bool},          {"fp16", DType::F16},
        {"fp32", DType::F32},     {"fp64", DType::F64},         {"fp8e4nv", DType::F8E4M3},
        {"fp8e5", DType::F8E5M2}, {"fp8e4b8", DType::F8E4M3Uz}, {"fp8e5b16", DType::F8E5M2Uz}};
    return names.contains(name) ? names.at(name) : findByName<DType>(name);
}

int elementBytes(DType dtype) {
    return rows.at(static_cast<size_t>(dtype)).bytes;
}

std::string memoryType(DType dtype) {
    switch (dtype) {
    case DType::Bool:
        return "bool";
    case DType::F32:
        return "float";
    case DType::F64:
        return "double";
    case DType::F8E4M3:
    case DType::F8E5M2:
        return "u8";
    default:
        return nameOf(dtype);
    }
}

std::string registerType(DType dtype) {
    return memoryType(arithmeticType(dtype));
}

DType promote(std::span<const PromotionOperand> operands) {
    std::optional<DType> result;
    for (const auto rank :
         {PromotionRank::Tensor, PromotionRank::ZeroDimTensor, PromotionRank::PythonNumber}) {
        std::optional<DType> ofRank;
        for (const PromotionOperand& operand : operands) {
            if (operand.rank == rank) {
                const bool defaultFloat = rank == PromotionRank::PythonNumber && isFloating(operand.dtype);
                const DType dtype = defaultFloat ? DType::F32 : operand.dtype;
                ofRank = promotePair(ofRank.value_or(dtype), dtype);
            }
        }
        if (ofRank && (!result || category(*ofRank) > category(*result))) {
            result = ofRank;
        }
    }
    if (!result) {
        throw InternalError("type promotion needs an operand");
    }
    return *result;
}

} // namespace fusebench
