// The one table of pointwise ops. The compiler, the reference kernels and the interpreter all
// read it, so adding an op is one row here and one test.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace fusebench {

/// How the operands' dtypes give the dtype of the arithmetic and of the result.
enum class TypeRule : std::uint8_t {
    Promote, ///< The operands' common type.
    ToFloat, ///< The same, but integers become f32.
    ToBool,  ///< Compared in the common type; the result is bool.
    Logical, ///< Operands become bool.
    Select,  ///< The first operand is a condition; the others promote.
};

/// How far a kernel's floating-point result may lie from the true one.
enum class Accuracy : std::uint8_t {
    Exact,   ///< No rounding at all. Python numbers are first rounded to the common type.
    Rounded, ///< Rounded correctly, or merged into a fused multiply-add.
    Library, ///< A few units in the last place, as maths libraries give.
};

/// What an operand must be for the result to be finite. It guides the making of test data.
enum class Domain : std::uint8_t { Any, FirstPositive, SecondNonZero, FirstWithinOne };

struct PointwiseOp {
    std::string_view name; ///< As in ATen and prims.
    int arity;
    TypeRule rule;
    Accuracy accuracy;
    /// A C++ expression over {0}, {1} and {2}, with the functions of resources/kernels/scalar.cuh.
    std::string_view code;
    /// The op on the host. One of the two is null if the op does not take such operands.
    double (*onReals)(double, double, double);
    std::int64_t (*onIntegers)(std::int64_t, std::int64_t, std::int64_t);
    Domain domain = Domain::Any;
    /// In place of `code` for integers, where that would leave an overflow undefined.
    std::string_view wrappingCode = {};
};

std::span<const PointwiseOp> pointwiseOps();

/// Null if there is no such row.
const PointwiseOp* findPointwiseOp(std::string_view name);

/// For names that are known to be in the table.
const PointwiseOp& pointwiseOp(std::string_view name);

} // namespace fusebench
