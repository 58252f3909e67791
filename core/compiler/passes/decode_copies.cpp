// Ops that make or copy elements without arithmetic: constants, casts, clone, cat, pad, copy_.
#include "core/compiler/passes/shapes.h"
#include "core/graph/bind.h"
#include "core/support/containers.h"

#include <map>
#include <utility>

namespace fusebench {
namespace {

using Kind = Value::Kind;

/// What `empty` leaves open is 0.
ValueId full(Builder& builder) {
    const std::string name = builder.node().opName();
    const bool isLike = name.ends_with("_like") || name == "fill" || name == "zero";
    const Scalar fill = name.starts_with('f') ? builder.number(1, name == "fill" ? "value" : "fill_value")
                                              : Scalar::ofReal(name.starts_with("ones") ? 1 : 0);
    const DType natural =
        isLike ? builder[builder.tensor(0)].dtype() : (isFloating(fill.dtype) ? DType::F32 : fill.dtype);
    const Sizes sizes = isLike ? builder.sizes(builder.tensor(0)) : builder.integers(0, "size");
    const ValueId result = builder.constant(fill.to(builder.dtype().value_or(natural)), sizes);
    Sizes order = name == "empty_strided" ? builder.integers(1, "stride") : Sizes(sizes.size(), 0);
    for (int64_t stride = 0; const int64_t dimension :
                             name == "empty_permuted" ? builder.integers(1, "physical_layout") : Sizes()) {
        order.at(dimensionOf(builder, result, dimension)) = --stride;
    }
    return name.starts_with("empty_") && order.size() == sizes.size()
               ? builder.copy(result, builder[result].dtype(), order)
               : result;
}

ValueId scalarTensor(Builder& builder) {
    return builder.constant(builder.number(0, "s").to(builder.dtype().value_or(DType::F32)));
}

ValueId progression(Builder& builder, int64_t length, int64_t start, int64_t step) {
    ValueId result = positions(builder, length);
    result = step == 1 ? result : builder.apply("mul", result, step);
    result = start == 0 ? result : builder.apply("add", result, start);
    return builder.convert(result, builder.dtype().value_or(DType::I64));
}

ValueId iota(Builder& builder) {
    return progression(builder, builder.integer(0, "length"), builder.integer(-1, "start", 0),
                       builder.integer(-1, "step", 1));
}

ValueId arange(Builder& builder) {
    const bool hasStart = builder.node().overload() != "default";
    const int64_t start = hasStart ? builder.integer(0, "start") : 0;
    const int64_t step = builder.integer(2, "step", 1);
    if (step == 0) {
        throw Unsupported("its step is 0");
    }
    const int64_t span = checkedAdd(builder.integer(hasStart ? 1 : 0, "end"), checkedMultiply(start, -1));
    return progression(builder, -floorDivide(-span, step), start, step);
}

/// Strides in the order that the node's memory_format asks for. Nothing means the operand's order.
std::optional<Sizes> requestedOrder(const Builder& builder, int rank) {
    const Term* format = builder.find(-1, "memory_format");
    if (format == nullptr || format->text == "torch.preserve_format") {
        return std::nullopt;
    }
    Sizes order(rank, 1);
    if (format->text.starts_with("torch.channels_last") && rank > 2) {
        order[1] = 0;
    }
    return order;
}

ValueId clone(Builder& builder) {
    const ValueId operand = builder.tensor(0);
    const bool isCast = builder.node().opName() == "convert_element_type";
    const DType dtype = builder.dtype(isCast ? 1 : -1).value_or(builder[operand].dtype());
    return builder.copy(operand, dtype, requestedOrder(builder, builder[operand].rank()));
}

ValueId concatenate(Builder& builder) {
    std::vector<ValueId> pieces;
    std::vector<PromotionOperand> types;
    for (const Term& item : builder.argument(0, "tensors").items) {
        const ValueId piece = builder.tensor(item);
        types.push_back({builder[piece].dtype(), PromotionRank::Tensor});
        // PyTorch skips tensors of shape [0], whatever the rank of the others.
        if (builder.sizes(piece) != Sizes{0}) {
            pieces.push_back(piece);
        }
    }
    if (types.empty() || (!pieces.empty() && builder[pieces[0]].rank() == 0)) {
        throw Unsupported("it needs tensors with at least one dimension");
    }
    const DType dtype = promote(types);
    if (pieces.empty()) {
        return builder.constant(Scalar().to(dtype), {0});
    }
    const int dimension = wrapDimension(builder.integer(1, "dim", 0), builder[pieces[0]].rank());
    for (ValueId& piece : pieces) {
        piece = builder.convert(piece, dtype);
    }
    return concatenated(builder, pieces, dimension);
}

ValueId pad(Builder& builder) {
    const ValueId operand = builder.tensor(0);
    const View from = builder[operand].layout;
    const Sizes amounts = builder.integers(1, "pad");
    if (amounts.size() % 2 != 0 || amounts.size() > 2 * from.sizes.size()) {
        throw Unsupported("it needs two amounts for each of its last dimensions");
    }
    ValueId result = operand;
    for (int i = 0; i < count(amounts); i += 2) {
        result = padded(builder, result, count(from.sizes) - 1 - i / 2, amounts[i], amounts[i + 1],
                        builder.number(2, "value", Scalar()));
    }
    return builder.copy(result, from.dtype,
                        from.mayOverlapItself() ? std::nullopt : std::optional(from.strides));
}

ValueId repeat(Builder& builder) {
    const ValueId operand = builder.tensor(0);
    const Sizes times = builder.integers(1, "repeats");
    Sizes from = builder.sizes(operand);
    if (times.size() < from.size()) {
        throw Unsupported("it has fewer repeats than dimensions");
    }
    from.insert(from.begin(), times.size() - from.size(), 1);
    Sizes spaced;
    Sizes tiled;
    Sizes sizes;
    for (size_t i = 0; i < times.size(); ++i) {
        append(spaced, {1, from[i]});
        append(tiled, {times[i], from[i]});
        sizes.push_back(checkedMultiply(times[i], from[i]));
    }
    const DType dtype = builder[operand].dtype();
    return builder.copy(builder.reshape(builder.expand(builder.reshape(operand, spaced), tiled), sizes),
                        dtype, Sizes(sizes.size(), 0));
}

ValueId withStrideOrder(Builder& builder) {
    const ValueId operand = builder.tensor(0, "input");
    const Sizes strides = builder.integers(1, "stride");
    if (count(strides) != builder[operand].rank()) {
        throw Unsupported("it needs a stride for each dimension");
    }
    // As in eager PyTorch the strides are exact, gaps included, if the file says so.
    const View exact{
        .dtype = builder[operand].dtype(), .sizes = builder[operand].sizes(), .strides = strides};
    const auto& noted = builder.node().tensor;
    if (!noted || !noted->strides || !liesAlike(viewOf(*noted), exact) || exact.mayOverlapItself()) {
        return builder.copy(operand, exact.dtype, strides);
    }
    const Value& own = builder[builder[operand].storage];
    if ((!own.isExternal() || own.kind == Value::Kind::Matmul) && liesAlike(builder[operand].layout, exact) &&
        own.layout.extentBytes() == exact.extentBytes()) {
        return builder.reshape(operand, exact.sizes);
    }
    return builder.add({.kind = Value::Kind::Convert, .layout = exact, .operands = {operand}});
}

/// The second operand, in the first one's shape, dtype and order.
ValueId copy(Builder& builder) {
    const View target = builder[builder.tensor(0)].layout;
    return builder.copy(builder.expand(builder.tensor(1, "src"), target.sizes), target.dtype, target.strides);
}

/// The new contents are a value of their own, so that writing them never waits on reading the old ones.
ValueId copyInto(Builder& builder) {
    const ValueId target = builder.tensor(0);
    const View layout = builder[target].layout;
    const ValueId storage = builder[target].storage;
    if (builder[storage].kind != Kind::Input || layout.mayOverlapItself() ||
        builder[storage].dtype() != layout.dtype) {
        throw Unsupported(
            "only a graph's inputs can be written to, and only where their elements are distinct");
    }
    // A scatter that worked in place has left the new contents there already.
    const ValueId source = builder.tensor(1, "src");
    const Value& latest = builder[builder.program().baseOf(source)];
    if (latest.kind == Kind::Scatter && latest.storage == storage &&
        liesAlike(builder[source].layout, layout)) {
        builder.program().erasedCopies[latest.node] = builder.nodeId();
        return builder.remap(source, layout.sizes, identitySource(count(layout.sizes)));
    }
    return builder.add(
        {.kind = Kind::Mutation, .layout = layout, .storage = storage, .operands = {copy(builder)}});
}

} // namespace

std::optional<Results> decodeCopy(Builder& builder) {
    static const std::map<std::string, ValueId (*)(Builder&)> ops{
        {"full", full},
        {"full_like", full},
        {"fill", full},
        {"zeros", full},
        {"zeros_like", full},
        {"zero", full},
        {"ones", full},
        {"ones_like", full},
        {"empty", full},
        {"empty_like", full},
        {"empty_strided", full},
        {"empty_permuted", full},
        {"scalar_tensor", scalarTensor},
        {"iota", iota},
        {"arange", arange},
        {"clone", clone},
        {"lift_fresh_copy", clone},
        {"_to_copy", clone},
        {"device_put", clone},
        {"convert_element_type", clone},
        {"inductor_force_stride_order", withStrideOrder},
        {"cat", concatenate},
        {"constant_pad_nd", pad},
        {"repeat", repeat},
        {"copy", copy},
        {"copy_", copyInto}};
    return decodeBy(ops, builder);
}

} // namespace fusebench
