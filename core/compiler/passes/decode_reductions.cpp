// Reductions over any set of dimensions, and scans along one.
#include "core/compiler/passes/shapes.h"
#include "core/support/containers.h"

#include <cmath>
#include <map>

namespace fusebench {
namespace {

struct Axes {
    Sizes named; ///< Empty means all of them.
    bool keep = false;
};

std::vector<int> dimensionsOf(const Axes& axes, int rank) {
    std::vector<int> dimensions;
    for (const int64_t dimension : axes.named) {
        dimensions.push_back(wrapDimension(dimension, rank));
    }
    for (int i = 0; axes.named.empty() && i < rank; ++i) {
        dimensions.push_back(i);
    }
    sortUnique(dimensions);
    return rank == 0 ? std::vector<int>() : dimensions;
}

ValueId reduce(Builder& builder, Reduction reduction, ValueId operand, const Axes& axes, DType dtype,
               Scalar correction = {}) {
    return builder.reduce({.operands = {operand},
                           .scalar = correction,
                           .reduction = reduction,
                           .dimensions = dimensionsOf(axes, builder[operand].rank())},
                          dtype, axes.keep);
}

/// argmax and argmin, and max and min along a dimension, which give the value too.
Results withPosition(Builder& builder, const std::string& name) {
    const ValueId operand = builder.tensor(0);
    const Sizes sizes = builder.sizes(operand);
    const Axes axes{builder.integers(1, "dim"), builder.integer(2, "keepdim", 0) != 0};
    const auto dimensions = dimensionsOf(axes, count(sizes));
    const ValueId places =
        dimensions.size() == 1
            ? placed(builder, positions(builder, sizes[dimensions[0]]), sizes, dimensions[0])
            : builder.reshape(positions(builder, product(sizes)), sizes);
    const bool isMax = name.ends_with("max");
    const ValueId position = builder.reduce({.operands = {operand, places},
                                             .reduction = isMax ? Reduction::ArgMax : Reduction::ArgMin,
                                             .dimensions = dimensions},
                                            DType::I64, axes.keep);
    if (name.starts_with("arg")) {
        return {position};
    }
    return {reduce(builder, isMax ? Reduction::Max : Reduction::Min, operand, axes, builder[operand].dtype()),
            position};
}

ValueId scanned(Builder& builder, Reduction reduction, ValueId operand, int dimension, DType dtype) {
    return builder.add({.kind = Value::Kind::Scan,
                        .layout = View::contiguous(dtype, builder.sizes(operand)),
                        .operands = {operand},
                        .reduction = reduction,
                        .dimensions = {dimension}});
}

/// One block scans a row. A few long rows are cut into chunks, each of which starts from the total before it.
ValueId scannedInChunks(Builder& builder, Reduction reduction, ValueId operand, int dimension) {
    constexpr int64_t chunk = 4096;
    const DType dtype = builder[operand].dtype();
    const DType wide = accumulatorType(reduction, dtype);
    const Scalar neutral = Scalar::ofInteger(reduction == Reduction::Sum ? 0 : 1);
    Sizes sizes = builder.sizes(operand);
    const int64_t length = sizes[dimension];
    const int64_t chunks = ceilDivide(length, chunk);
    const ValueId whole = padded(builder, operand, dimension, 0, chunks * chunk - length, neutral);
    sizes[dimension] = chunk;
    sizes.insert(sizes.begin() + dimension, chunks);
    const ValueId cut = builder.reshape(whole, sizes);
    const ValueId totals = reduce(builder, reduction, cut, {{dimension + 1}, true}, wide);
    const ValueId before =
        padded(builder, scanned(builder, reduction, totals, dimension, wide), dimension, 1, -1, neutral);
    const ValueId sums = builder.apply(reduction == Reduction::Sum ? "add" : "mul",
                                       {scanned(builder, reduction, cut, dimension + 1, wide), before});
    return sliced(builder, builder.reshape(builder.copy(sums, dtype), builder.sizes(whole)), dimension, 0,
                  length);
}

ValueId cumulative(Builder& builder, Reduction reduction) {
    const DType own = builder[builder.tensor(0)].dtype();
    const DType dtype = builder.dtype().value_or(isFloating(own) ? own : DType::I64);
    const ValueId operand = builder.convert(builder.tensor(0), dtype);
    const View from = builder[operand].layout;
    const int dimension = wrapDimension(builder.integer(1, "dim"), count(from.sizes));
    if (from.elements() <= 1) {
        return builder.copy(operand, dtype);
    }
    const bool hasFewLongRows =
        from.sizes[dimension] >= 1 << 16 && from.elements() / from.sizes[dimension] < 128;
    return hasFewLongRows ? scannedInChunks(builder, reduction, operand, dimension)
                          : scanned(builder, reduction, operand, dimension, dtype);
}

ValueId norm(Builder& builder) {
    const DType dtype = builder.dtype().value_or(builder[builder.tensor(0)].dtype());
    const double order = builder.number(1, "ord", Scalar::ofInteger(2)).asReal();
    const bool isLargest = std::isinf(order) && order > 0;
    if (!isFloating(dtype) || (order != 1 && order != 2 && !isLargest)) {
        throw Unsupported("only the 1-, 2- and infinity-norms of floating-point numbers are compiled");
    }
    const ValueId x = builder.widen(builder.convert(builder.tensor(0), dtype));
    const ValueId total =
        reduce(builder, isLargest ? Reduction::Max : Reduction::Sum,
               order == 2 ? builder.apply("mul", {x, x}) : builder.apply("abs", {x}),
               {builder.integers(2, "dim"), builder.integer(3, "keepdim", 0) != 0}, arithmeticType(dtype));
    return builder.convert(order == 2 ? builder.apply("sqrt", {total}) : total, dtype);
}

/// A row's maximum, and the sum of its exponentials less that.
Results softmaxStatistics(Builder& builder) {
    const DType dtype = builder[builder.tensor(0, "a")].dtype();
    const ValueId x = builder.widen(builder.tensor(0, "a"));
    const Axes axes{builder.integers(1, "dim"), true};
    const ValueId largest = reduce(builder, Reduction::Max, x, axes, arithmeticType(dtype));
    const ValueId terms = builder.apply("exp", {builder.apply("sub", {x, largest})});
    return {builder.convert(largest, dtype), reduce(builder, Reduction::Sum, terms, axes, dtype)};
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

std::optional<Results> decodeReduction(Builder& builder) {
    const std::string name = builder.node().opName();
    const std::string overload = builder.node().overload();
    if (name == "var" || name == "var_mean" || name == "std" || name == "std_mean") {
        return variance(builder, name);
    }
    if (name == "argmax" || name == "argmin" || ((name == "max" || name == "min") && overload == "dim")) {
        return withPosition(builder, name);
    }
    if (name == "cumsum" || name == "cumprod") {
        return Results{cumulative(builder, name == "cumsum" ? Reduction::Sum : Reduction::Product)};
    }
    if (name == "linalg_vector_norm") {
        return Results{norm(builder)};
    }
    if (name == "prepare_softmax_online") {
        return softmaxStatistics(builder);
    }
    static const std::map<std::string, Reduction> ops{
        {"sum", Reduction::Sum},  {"prod", Reduction::Product}, {"mean", Reduction::Mean},
        {"amax", Reduction::Max}, {"amin", Reduction::Min},     {"max", Reduction::Max},
        {"min", Reduction::Min},  {"any", Reduction::Max},      {"all", Reduction::Min}};
    const auto found = ops.find(name);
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
