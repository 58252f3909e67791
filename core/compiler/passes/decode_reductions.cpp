// Reductions over any set of dimensions.
#include "core/compiler/passes/builder.h"
#include "core/support/containers.h"

#include <map>

namespace fusebench {
namespace {

struct Axes {
    Sizes named; ///< Empty means all of them.
    bool keep = false;
};

ValueId reduce(Builder& builder, Reduction reduction, ValueId operand, const Axes& axes, DType dtype,
               Scalar correction = {}) {
    const Sizes from = builder.sizes(operand);
    std::vector<int> named;
    for (const int64_t dimension : axes.named) {
        named.push_back(wrapDimension(dimension, count(from)));
    }
    Value value{
        .kind = Value::Kind::Reduce, .operands = {operand}, .scalar = correction, .reduction = reduction};
    Sizes sizes;
    for (int i = 0; i < count(from); ++i) {
        const bool reduced = named.empty() || contains(named, i);
        if (reduced) {
            value.dimensions.push_back(i);
        }
        if (reduced && from[i] == 0 && (reduction == Reduction::Max || reduction == Reduction::Min) &&
            builder[operand].dtype() != DType::Bool) {
            throw Unsupported("an empty dimension has no largest or smallest element");
        }
        if (!reduced || axes.keep) {
            sizes.push_back(reduced ? 1 : from[i]);
        }
    }
    value.layout = View::contiguous(dtype, sizes);
    return builder.add(std::move(value));
}

/// var, std and var_mean. The old overloads take `unbiased` where the new ones take `correction`.
std::vector<ValueId> variance(Builder& builder, const std::string& name) {
    const ValueId operand = builder.tensor(0);
    const DType dtype = builder[operand].dtype();
    if (!isFloating(dtype)) {
        throw Unsupported("a variance needs floating-point numbers");
    }
    const std::string overload = builder.node().overload();
    const bool isPrim = builder.node().target.starts_with("prims.");
    const bool hasDimensions = isPrim || overload != "default";
    const Axes axes{hasDimensions ? builder.integers(1, "dim") : Sizes(),
                    builder.integer(3, "keepdim", 0) != 0};
    const Scalar correction =
        builder
            .number(hasDimensions ? 2 : 1, isPrim || overload == "correction" ? "correction" : "unbiased",
                    Scalar::ofInteger(1))
            .to(DType::F64);
    const bool isDeviation = name.starts_with("std");
    ValueId spread = reduce(builder, Reduction::Variance, operand, axes,
                            isDeviation ? arithmeticType(dtype) : dtype, correction);
    if (isDeviation) {
        spread = builder.convert(builder.apply("sqrt", {spread}), dtype);
    }
    if (!name.ends_with("_mean")) {
        return {spread};
    }
    return {spread, reduce(builder, Reduction::VarianceMean, operand, axes, dtype)};
}

} // namespace

std::optional<std::vector<ValueId>> decodeReduction(Builder& builder) {
    const std::string name = builder.node().opName();
    const std::string overload = builder.node().overload();
    if (name == "var" || name == "var_mean" || name == "std" || name == "std_mean") {
        return variance(builder, name);
    }
    static const std::map<std::string, Reduction> ops{
        {"sum", Reduction::Sum},  {"prod", Reduction::Product}, {"mean", Reduction::Mean},
        {"amax", Reduction::Max}, {"amin", Reduction::Min},     {"max", Reduction::Max},
        {"min", Reduction::Min},  {"any", Reduction::Max},      {"all", Reduction::Min}};
    const auto found = ops.find(name);
    // max.dim and min.dim also return positions.
    if (found == ops.end() || ((name == "max" || name == "min") && overload != "default")) {
        return std::nullopt;
    }
    const Reduction reduction = found->second;
    ValueId operand = builder.tensor(0);
    DType dtype = builder[operand].dtype();
    const Axes axes{builder.integers(1, "dim"), builder.integer(2, "keepdim", 0) != 0};
    if (name == "any" || name == "all") {
        dtype = dtype == DType::U8 ? dtype : DType::Bool;
        operand = builder.convert(operand, DType::Bool);
        // For these two alone, an empty list means no dimension.
        if (axes.named.empty() && builder.find(1, "dim") != nullptr) {
            return std::vector{builder.copy(operand, dtype)};
        }
    } else if (reduction != Reduction::Max && reduction != Reduction::Min) {
        const bool keepsType = isFloating(dtype) || builder.node().target.starts_with("prims.");
        dtype = builder.dtype().value_or(keepsType ? dtype : DType::I64);
        operand = builder.convert(operand, dtype);
    }
    if (reduction == Reduction::Mean && !isFloating(dtype)) {
        throw Unsupported("a mean needs floating-point numbers");
    }
    return std::vector{reduce(builder, reduction, operand, axes, dtype)};
}

} // namespace fusebench
