// Ops that make or copy elements without arithmetic: constants, casts, clone, cat, gather, copy_.
#include "core/compiler/passes/builder.h"
#include "core/support/text.h"

#include <map>
#include <utility>

namespace fusebench {
namespace {

using Kind = Value::Kind;

ValueId full(Builder& builder) {
    const std::string name = builder.node().opName();
    const bool isLike = name.ends_with("_like");
    const Scalar fill = name.starts_with("full") ? builder.number(1, "fill_value")
                                                 : Scalar::ofReal(name.starts_with("ones") ? 1 : 0);
    const DType natural =
        isLike ? builder[builder.tensor(0)].dtype() : (isFloating(fill.dtype) ? DType::F32 : fill.dtype);
    return builder.constant(fill.to(builder.dtype().value_or(natural)),
                            isLike ? builder.sizes(builder.tensor(0)) : builder.integers(0, "size"));
}

ValueId scalarTensor(Builder& builder) {
    return builder.constant(builder.number(0, "s").to(builder.dtype().value_or(DType::F32)));
}

ValueId iota(Builder& builder) {
    ValueId result = builder.add(
        {.kind = Kind::Iota, .layout = View::contiguous(DType::I64, {builder.integer(0, "length")})});
    if (const int64_t step = builder.integer(-1, "step", 1); step != 1) {
        result = builder.apply("mul", {result, builder.constant(Scalar::ofInteger(step))});
    }
    if (const int64_t start = builder.integer(-1, "start", 0); start != 0) {
        result = builder.apply("add", {result, builder.constant(Scalar::ofInteger(start))});
    }
    return builder.convert(result, builder.dtype().value_or(DType::I64));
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
    Sizes sizes = builder.sizes(pieces[0]);
    const int dimension = wrapDimension(builder.integer(1, "dim", 0), count(sizes));
    sizes[dimension] = 0;
    Value value{.kind = Kind::Concatenate, .dimensions = {dimension}};
    for (const ValueId piece : pieces) {
        Sizes rest = builder.sizes(piece);
        const int64_t length =
            rest.size() == sizes.size() ? std::exchange(rest[dimension], sizes[dimension]) : 0;
        if (rest != sizes) {
            throw Unsupported("the shapes of its operands do not match");
        }
        sizes[dimension] += length;
        if (length > 0) {
            value.operands.push_back(builder.convert(piece, dtype));
        }
    }
    value.layout = View::contiguous(dtype, sizes);
    return builder.add(std::move(value));
}

ValueId gather(Builder& builder) {
    const auto atLeastOneDimension = [&](ValueId id) {
        return builder[id].rank() == 0 ? builder.reshape(id, {1}) : id;
    };
    const Sizes resultSizes = builder.sizes(builder.tensor(2, "index"));
    const ValueId source = atLeastOneDimension(builder.tensor(0));
    const ValueId index = atLeastOneDimension(builder.tensor(2, "index"));
    const Sizes from = builder.sizes(source);
    const Sizes sizes = builder.sizes(index);
    const int dimension = wrapDimension(builder.integer(1, "dim"), count(from));
    bool fits = from.size() == sizes.size() && (product(from) > 0 || product(sizes) == 0);
    for (int i = 0; fits && i < count(from); ++i) {
        fits = i == dimension || sizes[i] <= from[i];
    }
    if (!fits || isFloating(builder[index].dtype())) {
        throw Unsupported("its index " + describeTensor(builder[index].dtype(), sizes) + " does not fit " +
                          formatList(from));
    }
    const ValueId result = builder.add({.kind = Kind::Gather,
                                        .layout = View::contiguous(builder[source].dtype(), sizes),
                                        .operands = {source, index},
                                        .dimensions = {dimension}});
    return resultSizes.empty() ? builder.reshape(result, {}) : result;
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
    return builder.add(
        {.kind = Kind::Mutation, .layout = layout, .storage = storage, .operands = {copy(builder)}});
}

} // namespace

std::optional<std::vector<ValueId>> decodeCopy(Builder& builder) {
    static const std::map<std::string, ValueId (*)(Builder&)> ops{{"full", full},
                                                                  {"full_like", full},
                                                                  {"zeros", full},
                                                                  {"zeros_like", full},
                                                                  {"ones", full},
                                                                  {"ones_like", full},
                                                                  {"scalar_tensor", scalarTensor},
                                                                  {"iota", iota},
                                                                  {"clone", clone},
                                                                  {"lift_fresh_copy", clone},
                                                                  {"_to_copy", clone},
                                                                  {"convert_element_type", clone},
                                                                  {"cat", concatenate},
                                                                  {"gather", gather},
                                                                  {"copy", copy},
                                                                  {"copy_", copyInto}};
    const auto found = ops.find(builder.node().opName());
    if (found == ops.end()) {
        return std::nullopt;
    }
    return std::vector{found->second(builder)};
}

} // namespace fusebench
