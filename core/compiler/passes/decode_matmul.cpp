// mm, bmm, addmm and baddbmm, with operands laid out as a matrix library can take them.
#include "core/compiler/passes/shapes.h"
#include "core/support/containers.h"

namespace fusebench {
namespace {

/// Whether the lines along `inner` are contiguous, and do not overlap.
bool liesAlong(const View& view, int inner) {
    const int outer = 3 - inner;
    return (view.sizes[inner] == 1 || view.strides[inner] == 1) &&
           (view.sizes[outer] == 1 || view.strides[outer] >= view.sizes[inner]) && view.strides[0] >= 0;
}

ValueId contiguousCopy(Builder& builder, ValueId tensor) {
    return builder.copy(tensor, builder[tensor].dtype(), Sizes(3, 0));
}

ValueId factor(Builder& builder, ValueId tensor, int rank) {
    if (builder[tensor].rank() != rank) {
        throw Unsupported("an operand has the wrong number of dimensions");
    }
    const ValueId batched = rank == 3 ? tensor : unsqueezed(builder, tensor, 0);
    return liesAlong(builder[batched].layout, 2) || liesAlong(builder[batched].layout, 1)
               ? batched
               : contiguousCopy(builder, batched);
}

ValueId addend(Builder& builder, const Sizes& sizes, double beta) {
    const ValueId whole = builder.expand(builder.tensor(0), sizes);
    const View layout = builder[whole].layout;
    const bool isBias = beta == 1 && layout.strides == Sizes{0, 0, 1};
    return isBias || liesAlong(layout, 2) ? whole : contiguousCopy(builder, whole);
}

} // namespace

std::optional<Results> decodeMatmul(Builder& builder) {
    const std::string name = builder.node().opName();
    if (!contains(std::array{"mm", "bmm", "addmm", "baddbmm"}, name)) {
        return std::nullopt;
    }
    const bool adds = name.size() > 3;
    const int rank = name.starts_with('b') ? 3 : 2;
    const ValueId a = factor(builder, builder.tensor(adds ? 1 : 0), rank);
    const ValueId b = factor(builder, builder.tensor(adds ? 2 : 1, "mat2"), rank);
    const DType dtype = builder[a].dtype();
    const Sizes left = builder.sizes(a);
    const Sizes sizes{left[0], left[1], builder.sizes(b)[2]};
    if (builder.sizes(b) != Sizes{left[0], left[2], sizes[2]}) {
        throw Unsupported("the shapes of its operands do not match");
    }
    // mm.dtype is taken only from 16 bits to f32.
    const bool widens = !adds && builder.node().overload() == "dtype" && isHalf(dtype) &&
                        builder.node().tensor && builder.node().tensor->dtype == DType::F32;
    if (!isFloating(dtype) || builder[b].dtype() != dtype || builder[builder.tensor(0)].dtype() != dtype ||
        (builder.node().overload() != "default" && !widens)) {
        throw Unsupported("only a matmul within one floating-point type is run");
    }
    Value value{.kind = Value::Kind::Matmul,
                .layout = View::contiguous(widens ? DType::F32 : dtype, sizes),
                .operands = {a, b},
                .scalar = builder.number(-1, "alpha", Scalar::ofInteger(1)).to(arithmeticType(dtype)),
                .beta = adds ? builder.number(-1, "beta", Scalar::ofInteger(1)).to(arithmeticType(dtype)).real
                             : 0};
    ValueId result = 0;
    if (product(left) > 0 && product(sizes) > 0) {
        if (value.beta != 0) {
            value.operands.push_back(addend(builder, sizes, value.beta));
        }
        result = builder.add(std::move(value));
    } else if (value.beta != 0) {
        const ValueId scaled =
            builder.apply("mul", builder.widen(builder.tensor(0)), Scalar::ofReal(value.beta));
        result = builder.copy(builder.expand(scaled, sizes), dtype);
    } else {
        result = builder.constant(Scalar().to(value.dtype()), sizes);
    }
    return Results{rank == 3 ? result : dropped(builder, result, {0}, 0)};
}

} // namespace fusebench
