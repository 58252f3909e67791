// Inductor's seeded random numbers. Each is a function of a seed and the element's position, the same one
// as in Triton's kernels, so it can be computed again wherever it is needed.
#include "core/compiler/passes/shapes.h"

#include <numbers>

namespace fusebench {
namespace {

/// PyTorch draws them from its generator before the kernels run. To the plan they are one more input.
ValueId seeds(Builder& builder) {
    const Sizes sizes =
        builder.node().opName() == "inductor_seeds" ? Sizes{builder.integer(0, "count")} : Sizes();
    return builder.add({.kind = Value::Kind::Input, .layout = View::contiguous(DType::I64, sizes)});
}

ValueId lookUpSeed(Builder& builder) {
    const ValueId all = builder.tensor(0, "seeds");
    const int64_t position = builder.integer(1, "index");
    if (position < 0 || position >= builder.sizes(all)[dimensionOf(builder, all, 0)]) {
        throw Unsupported("its index is out of range");
    }
    return dropped(builder, all, {0}, position);
}

/// 64 random bits for each element. The seed is the argument after the size.
ValueId randomBits(Builder& builder, int sizeAt) {
    const Sizes sizes = builder.integers(sizeAt, "size");
    const ValueId seed = builder.convert(builder.reshape(builder.tensor(sizeAt + 1, "seed"), {}), DType::I64);
    return builder.apply("philox", {seed, builder.reshape(positions(builder, product(sizes)), sizes)});
}

/// In [0, 1), from the low 32 bits.
ValueId uniform(Builder& builder, ValueId bits) {
    const ValueId word = builder.convert(bits, DType::I32);
    const ValueId size = builder.apply("bitwise_xor", {word, builder.apply("bitwise_right_shift", word, 31)});
    return builder.apply("mul", builder.convert(size, DType::F32), Scalar::ofReal(0x1.fffffep-32));
}

ValueId random(Builder& builder) {
    const ValueId bits = randomBits(builder, 0);
    const std::string mode = builder.argument(2, "mode").text;
    if (mode == "rand") {
        return uniform(builder, bits);
    }
    if (mode != "randn") {
        throw Unsupported("the mode '" + mode + "' is unknown");
    }
    // Box and Muller.
    const ValueId logarithm =
        builder.apply("log", {builder.apply("maximum", uniform(builder, bits), Scalar::ofReal(1e-7))});
    const ValueId turn = uniform(builder, builder.apply("bitwise_right_shift", bits, 32));
    const ValueId cosine =
        builder.apply("cos", {builder.apply("mul", turn, Scalar::ofReal(2 * std::numbers::pi))});
    return builder.apply("mul", {builder.apply("sqrt", {builder.apply("mul", logarithm, -2)}), cosine});
}

ValueId randomInteger(Builder& builder) {
    const int64_t low = builder.integer(0, "low");
    const auto range =
        static_cast<std::uint64_t>(builder.integer(1, "high")) - static_cast<std::uint64_t>(low);
    return builder.apply(
        "add", builder.apply("unsigned_remainder", randomBits(builder, 2), static_cast<int64_t>(range)), low);
}

} // namespace

std::optional<Results> decodeRandom(Builder& builder) {
    static const std::map<std::string, ValueId (*)(Builder&)> ops{{"inductor_seeds", seeds},
                                                                  {"inductor_seed", seeds},
                                                                  {"inductor_lookup_seed", lookUpSeed},
                                                                  {"inductor_random", random},
                                                                  {"inductor_randint", randomInteger}};
    return decodeBy(ops, builder);
}

} // namespace fusebench
