// Pooling and its gradients, as reductions over a view of each window. A gradient looks up the windows
// that cover an element, so it needs no atomics.
#include "core/compiler/passes/selection.h"

#include <numeric>

namespace fusebench {
namespace {

/// Along one of the last dimensions.
struct Window {
    int64_t input = 1;
    int64_t size = 1;
    int64_t stride = 1;
    int64_t padding = 0;
    int64_t dilation = 1;
    int64_t outputs = 1;

    bool operator==(const Window&) const = default;
    int64_t span() const { return checkedMultiply(size - 1, dilation) + 1; }
};

using Windows = std::vector<Window>;

/// Where a node has each argument; -1 for one that it lacks.
struct Places {
    int kernel;
    int stride;
    int padding;
    int dilation;
    int ceilMode;
};

int pooledDimensions(const Builder& builder, int kernel) {
    const std::string name = builder.node().opName();
    return name.find("3d") != std::string::npos   ? 3
           : name.find("2d") != std::string::npos ? 2
                                                  : count(builder.integers(kernel, "kernel_size"));
}

Sizes lastSizes(const Sizes& sizes, int dimensions) {
    if (count(sizes) < dimensions || dimensions == 0) {
        throw Unsupported("it has too few dimensions");
    }
    return {sizes.end() - dimensions, sizes.end()};
}

Windows readWindows(const Builder& builder, const Sizes& sizes, const Places& places) {
    const Sizes inputs = lastSizes(sizes, pooledDimensions(builder, places.kernel));
    const bool roundsUp = builder.integer(places.ceilMode, "ceil_mode", 0) != 0;
    Windows windows;
    for (const int64_t input : inputs) {
        const auto read = [&](int position, const char* keyword, int64_t usual) {
            const Sizes given = builder.integers(position, keyword);
            return given.empty() ? usual : given[std::min(windows.size(), given.size() - 1)];
        };
        Window w{input, read(places.kernel, "kernel_size", 0)};
        w.stride = read(places.stride, "stride", w.size);
        w.padding = read(places.padding, "padding", 0);
        w.dilation = read(places.dilation, "dilation", 1);
        if (std::min({w.input, w.size, w.stride, w.dilation}) <= 0 || w.padding < 0 ||
            w.padding > w.span() / 2) {
            throw Unsupported("its window is not valid");
        }
        w.outputs =
            floorDivide(input + 2 * w.padding - w.span() + (roundsUp ? w.stride - 1 : 0), w.stride) + 1;
        w.outputs -= (w.outputs - 1) * w.stride >= input + w.padding ? 1 : 0;
        windows.push_back(w);
    }
    return windows;
}

/// [..., inputs] as [..., outputs, window].
ValueId windowsOf(Builder& builder, ValueId tensor, const Windows& windows, Scalar fill) {
    Sizes sizes = builder.sizes(tensor);
    auto source = identitySource(count(sizes));
    for (int dimension = count(sizes) - count(windows); const Window& w : windows) {
        const int64_t after = (w.outputs - 1) * w.stride + w.span() - w.input - w.padding;
        tensor = padded(builder, tensor, dimension, w.padding, std::max<int64_t>(after, 0), fill);
        source[dimension].steps = {{dimension, w.stride}, {count(sizes), w.dilation}};
        sizes[dimension++] = w.outputs;
        sizes.push_back(w.size);
    }
    return builder.remap(tensor, sizes, source);
}

/// [..., outputs] as [..., inputs, windows]: every window that may cover an element, the last one first.
ValueId coveringWindows(Builder& builder, ValueId tensor, const Windows& windows, Scalar fill) {
    const int first = builder[tensor].rank() - count(windows);
    Sizes counts;
    for (int dimension = first; const Window& w : windows) {
        if (dimension < 0 || builder.sizes(tensor)[dimension] != w.outputs) {
            throw Unsupported("its gradient does not fit its windows");
        }
        counts.push_back(ceilDivide(w.span(), w.stride));
        const int64_t last = (w.input - 1 + w.padding) / w.stride;
        tensor = padded(builder, tensor, dimension++, counts.back() - 1,
                        std::max<int64_t>(last + 1 - w.outputs, 0), fill);
    }
    // Only now, since an index that may lie in the padding would not simplify on its way through a reshape.
    for (int dimension = first; const Window& w : windows) {
        tensor = repeatedEach(builder, tensor, dimension++, w.stride);
    }
    Sizes sizes = builder.sizes(tensor);
    auto source = identitySource(count(sizes));
    for (int i = 0; const Window& w : windows) {
        source[first + i] = {w.padding + (counts[i] - 1) * w.stride,
                             {{first + i, 1}, {count(sizes), -w.stride}}};
        sizes[first + i] = w.input;
        sizes.push_back(counts[i++]);
    }
    return builder.remap(tensor, sizes, source);
}

ValueId overWindows(Builder& builder, Reduction reduction, const std::vector<ValueId>& operands,
                    int dimensions, DType dtype) {
    constexpr int64_t mostUnrolled = 27;
    const Sizes sizes = builder.sizes(operands[0]);
    std::vector<int> reduced(dimensions);
    std::iota(reduced.begin(), reduced.end(), count(sizes) - dimensions);
    return builder.reduce({.operands = operands,
                           .reduction = reduction,
                           .isUnrolled = product(lastSizes(sizes, dimensions)) <= mostUnrolled,
                           .dimensions = reduced},
                          dtype, false);
}

/// Pooling keeps a channels-last tensor so.
ValueId inOrderOf(Builder& builder, ValueId result, ValueId model, DType dtype) {
    const View order = builder[model].layout;
    return builder.copy(result, dtype,
                        order.mayOverlapItself() ? std::nullopt : std::optional(order.strides));
}

Sizes each(const Windows& windows, int64_t Window::* field) {
    Sizes sizes(windows.size());
    std::ranges::transform(windows, sizes.begin(), field);
    return sizes;
}

ValueId numbered(Builder& builder, const Sizes& sizes) {
    return builder.reshape(positions(builder, product(sizes)), sizes);
}

Results maxPool(Builder& builder) {
    const ValueId input = builder.tensor(0);
    const DType dtype = builder[input].dtype();
    const Windows windows = readWindows(builder, builder.sizes(input), {1, 2, 3, 4, 5});
    const ValueId elements = windowsOf(builder, input, windows, lowestOf(dtype));
    const Scalar nowhere = highestOf(DType::I64);
    ValueId places = windowsOf(builder, numbered(builder, each(windows, &Window::input)), windows, nowhere);
    const bool givesOffsets = builder.node().opName().ends_with("offsets");
    if (givesOffsets) {
        places = builder.where(builder.apply("eq", places, nowhere), places,
                               numbered(builder, each(windows, &Window::size)));
    }
    places = builder.expand(places, builder.sizes(elements));
    const ValueId largest = overWindows(builder, Reduction::Max, {elements}, count(windows), dtype);
    const ValueId place =
        overWindows(builder, Reduction::ArgMax, {elements, places}, count(windows), DType::I64);
    return {inOrderOf(builder, largest, input, dtype),
            inOrderOf(builder, place, input, givesOffsets ? DType::I8 : DType::I64)};
}

/// Of the node that turns offsets into indices.
Windows windowsOfOffsets(const Builder& builder) {
    return readWindows(builder, builder.integers(2, "input_size"), {1, 3, 4, 5, -1});
}

ValueId offsetsAs(Builder& builder, ValueId offsets, const Windows& windows, DType dtype) {
    const ValueId converted = builder.copy(offsets, dtype);
    builder.program().values[converted].limit = product(each(windows, &Window::size));
    return converted;
}

Results offsetsToIndices(Builder& builder) {
    const ValueId offsets = builder.tensor(0);
    const Windows windows = windowsOfOffsets(builder);
    const Sizes outputs = lastSizes(builder.sizes(offsets), count(windows));
    const ValueId wide = offsetsAs(builder, offsets, windows, DType::I64);
    ValueId index = builder.constant(Scalar());
    int64_t inner = product(each(windows, &Window::size));
    for (int i = 0; const Window& w : windows) {
        inner /= w.size;
        const ValueId within = builder.apply("remainder", builder.apply("floor_divide", wide, inner), w.size);
        const ValueId start =
            builder.apply("sub", builder.apply("mul", positions(builder, outputs[i]), w.stride), w.padding);
        const ValueId place = builder.apply(
            "add", {builder.apply("mul", within, w.dilation), placed(builder, start, outputs, i++)});
        index = builder.apply("add", {place, builder.apply("mul", index, w.input)});
    }
    return {index};
}

/// For the sizes of coveringWindows(): where the element lies in each window, along the pooled dimension `i`.
/// The earliest window may end before it.
ValueId placeInWindow(Builder& builder, const Windows& windows, const Sizes& covering, int i) {
    const Window& w = windows[i];
    const Sizes sizes = lastSizes(covering, 2 * count(windows));
    const ValueId phase =
        builder.apply("remainder", builder.apply("add", positions(builder, w.input), w.padding), w.stride);
    const ValueId back = builder.apply("mul", positions(builder, sizes[count(windows) + i]), w.stride);
    return builder.apply(
        "add", {placed(builder, phase, sizes, i), placed(builder, back, sizes, count(windows) + i)});
}

ValueId winsByIndex(Builder& builder, ValueId indices, const Windows& windows) {
    const ValueId winners =
        coveringWindows(builder, builder.convert(indices, DType::I64), windows, Scalar::ofInteger(-1));
    const ValueId own = placed(builder, numbered(builder, each(windows, &Window::input)),
                               builder.sizes(winners), builder[winners].rank() - 2 * count(windows));
    return builder.apply("eq", {winners, own});
}

/// It needs no division for each element, and no 64 bits.
ValueId winsByOffset(Builder& builder, ValueId offsets, const Windows& windows) {
    const ValueId winners =
        coveringWindows(builder, offsetsAs(builder, offsets, windows, DType::I32), windows, Scalar());
    ValueId own = builder.constant(Scalar());
    ValueId isCovered = builder.constant(Scalar::ofBool(true));
    for (int i = 0; i < count(windows); ++i) {
        const ValueId place = placeInWindow(builder, windows, builder.sizes(winners), i);
        own = builder.apply("add", {builder.apply("mul", own, windows[i].size), place});
        isCovered = builder.apply("logical_and", {isCovered, builder.apply("lt", place, windows[i].size)});
    }
    own = builder.where(isCovered, own, builder.constant(Scalar::ofInteger(-1)));
    return builder.apply("eq", {winners, builder.convert(own, DType::I32)});
}

/// The offsets that the indices were made from, if their windows are these and have no gaps.
std::optional<ValueId> offsetsBehind(const Builder& builder, ValueId indices, const Windows& windows) {
    const Node& maker = builder.program().graph.nodes[builder[indices].node];
    if (maker.kind != NodeKind::Call || maker.opName() != "_low_memory_max_pool_offsets_to_indices" ||
        builder[indices].isExternal()) {
        return std::nullopt;
    }
    const Builder earlier = builder.forPart(maker);
    const bool fits = windowsOfOffsets(earlier) == windows && product(each(windows, &Window::dilation)) == 1;
    return fits ? std::optional(earlier.tensor(0)) : std::nullopt;
}

Results maxPoolBackward(Builder& builder) {
    const ValueId input = builder.tensor(1);
    const DType dtype = builder[input].dtype();
    const Windows windows = readWindows(builder, builder.sizes(input), {2, 3, 4, 5, 6});
    const ValueId gradients = coveringWindows(builder, builder.tensor(0, "grad_output"), windows, Scalar());
    const ValueId indices = builder.tensor(7, "indices");
    const auto offsets = offsetsBehind(builder, indices, windows);
    const ValueId wins =
        offsets ? winsByOffset(builder, *offsets, windows) : winsByIndex(builder, indices, windows);
    const ValueId terms =
        builder.where(wins, gradients, builder.constant(Scalar().to(builder[gradients].dtype())));
    return {inOrderOf(builder, overWindows(builder, Reduction::Sum, {terms}, count(windows), dtype), input,
                      dtype)};
}

/// What each window's sum is divided by. `first` is the position of count_include_pad.
ValueId divisors(Builder& builder, const Windows& windows, int first, DType dtype) {
    if (builder.find(first + 1, "divisor_override") != nullptr) {
        return builder.constant(builder.number(first + 1, "divisor_override").to(dtype));
    }
    const bool countsPadding = builder.integer(first, "count_include_pad", 1) != 0;
    const auto margin = [&](const Window& w) { return countsPadding ? w.padding : 0; };
    const auto isNeverCut = [&](const Window& w) {
        return margin(w) == w.padding && (w.outputs - 1) * w.stride + w.size <= w.input + 2 * w.padding;
    };
    if (std::ranges::all_of(windows, isNeverCut)) {
        return builder.constant(Scalar::ofInteger(product(each(windows, &Window::size))).to(dtype));
    }
    ValueId total = builder.constant(Scalar::ofInteger(1));
    for (int i = 0; const Window& w : windows) {
        const ValueId start =
            builder.apply("sub", builder.apply("mul", positions(builder, w.outputs), w.stride), w.padding);
        const ValueId end =
            builder.apply("minimum", builder.apply("add", start, w.size), w.input + margin(w));
        const ValueId length = builder.apply("sub", {end, builder.apply("maximum", start, -margin(w))});
        total = builder.apply("mul", {total, placed(builder, length, each(windows, &Window::outputs), i++)});
    }
    return builder.convert(total, dtype);
}

ValueId averaged(Builder& builder, ValueId input, const Windows& windows, ValueId divisor) {
    const DType dtype = builder[input].dtype();
    const ValueId sums = overWindows(builder, Reduction::Sum, {windowsOf(builder, input, windows, Scalar())},
                                     count(windows), arithmeticType(dtype));
    return inOrderOf(builder, builder.apply("div", {sums, divisor}), input, dtype);
}

ValueId spread(Builder& builder, ValueId gradient, ValueId input, const Windows& windows, ValueId divisor) {
    const DType dtype = builder[input].dtype();
    const DType wide = arithmeticType(dtype);
    ValueId terms = coveringWindows(builder, builder.apply("div", {builder.convert(gradient, wide), divisor}),
                                    windows, Scalar());
    for (int i = 0; i < count(windows); ++i) {
        if (const Window& w = windows[i]; w.size % w.stride != 0) {
            const ValueId place = placeInWindow(builder, windows, builder.sizes(terms), i);
            terms =
                builder.where(builder.apply("lt", place, w.size), terms, builder.constant(Scalar().to(wide)));
        }
    }
    return inOrderOf(builder, overWindows(builder, Reduction::Sum, {terms}, count(windows), wide), input,
                     dtype);
}

Results averagePool(Builder& builder) {
    const ValueId input = builder.tensor(0);
    const Windows windows = readWindows(builder, builder.sizes(input), {1, 2, 3, -1, 4});
    return {averaged(builder, input, windows,
                     divisors(builder, windows, 5, arithmeticType(builder[input].dtype())))};
}

Results averagePoolBackward(Builder& builder) {
    const ValueId input = builder.tensor(1);
    const Windows windows = readWindows(builder, builder.sizes(input), {2, 3, 4, -1, 5});
    return {spread(builder, builder.tensor(0, "grad_output"), input, windows,
                   divisors(builder, windows, 6, arithmeticType(builder[input].dtype())))};
}

/// Window i of n over m elements runs from floor(i * m / n) to ceil((i + 1) * m / n). So they are gathered,
/// and the gradient gathers likewise, with the two sizes exchanged.
ValueId sumOverRaggedWindows(Builder& builder, ValueId tensor, const Sizes& outputs) {
    const Sizes inputs = lastSizes(builder.sizes(tensor), count(outputs));
    const DType dtype = builder[tensor].dtype();
    Sizes shape = outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
        shape.push_back(ceilDivide(inputs[i] + outputs[i] - std::gcd(inputs[i], outputs[i]), outputs[i]));
    }
    std::vector<std::optional<ValueId>> indices(builder[tensor].rank() - outputs.size());
    ValueId inside = builder.constant(Scalar::ofBool(true));
    for (int i = 0; i < count(outputs); ++i) {
        const ValueId scaled =
            builder.apply("mul", placed(builder, positions(builder, outputs[i]), shape, i), inputs[i]);
        const ValueId step =
            placed(builder, positions(builder, shape[count(outputs) + i]), shape, count(outputs) + i);
        const ValueId place = builder.apply("add", {builder.apply("floor_divide", scaled, outputs[i]), step});
        const ValueId fits = builder.apply(
            "lt", {builder.apply("mul", place, outputs[i]), builder.apply("add", scaled, inputs[i])});
        inside = builder.apply("logical_and", {inside, fits});
        indices.emplace_back(builder.apply("minimum", place, inputs[i] - 1));
    }
    const ValueId terms =
        builder.where(inside, gathered(builder, tensor, byIndices(builder, tensor, indices)),
                      builder.constant(Scalar().to(dtype)));
    return overWindows(builder, Reduction::Sum, {terms}, count(outputs), dtype);
}

Results adaptiveAveragePool(Builder& builder) {
    const bool isBackward = builder.node().opName().ends_with("backward");
    const ValueId operand = builder.tensor(0);
    const ValueId input = isBackward ? builder.tensor(1) : operand;
    const DType dtype = builder[input].dtype();
    const Sizes inputs = lastSizes(builder.sizes(input), pooledDimensions(builder, -1));
    const Sizes outputs =
        lastSizes(isBackward ? builder.sizes(operand) : builder.integers(1, "output_size"), count(inputs));
    if (product(inputs) == 0 || std::ranges::min(outputs) <= 0) {
        throw Unsupported("its windows are empty");
    }
    Windows windows;
    for (size_t i = 0; i < inputs.size() && inputs[i] % outputs[i] == 0; ++i) {
        windows.push_back({inputs[i], inputs[i] / outputs[i], inputs[i] / outputs[i], 0, 1, outputs[i]});
    }
    if (windows.size() == inputs.size()) {
        const ValueId divisor =
            builder.constant(Scalar::ofInteger(product(inputs) / product(outputs)).to(arithmeticType(dtype)));
        return {isBackward ? spread(builder, operand, input, windows, divisor)
                           : averaged(builder, input, windows, divisor)};
    }
    const ValueId lengths = sumOverRaggedWindows(
        builder, builder.constant(Scalar::ofInteger(1).to(arithmeticType(dtype)), inputs), outputs);
    const ValueId wide = builder.widen(operand);
    return {inOrderOf(builder,
                      isBackward
                          ? sumOverRaggedWindows(builder, builder.apply("div", {wide, lengths}), inputs)
                          : builder.apply("div", {sumOverRaggedWindows(builder, wide, outputs), lengths}),
                      input, dtype)};
}

} // namespace

std::optional<Results> decodePool(Builder& builder) {
    static const std::map<std::string, Results (*)(Builder&)> ops{
        {"_low_memory_max_pool_with_offsets", maxPool},
        {"_low_memory_max_pool2d_with_offsets", maxPool},
        {"max_pool2d_with_indices", maxPool},
        {"max_pool3d_with_indices", maxPool},
        {"_low_memory_max_pool_offsets_to_indices", offsetsToIndices},
        {"max_pool2d_with_indices_backward", maxPoolBackward},
        {"max_pool3d_with_indices_backward", maxPoolBackward},
        {"avg_pool2d", averagePool},
        {"avg_pool3d", averagePool},
        {"avg_pool2d_backward", averagePoolBackward},
        {"avg_pool3d_backward", averagePoolBackward},
        {"_adaptive_avg_pool2d", adaptiveAveragePool},
        {"_adaptive_avg_pool3d", adaptiveAveragePool},
        {"_adaptive_avg_pool2d_backward", adaptiveAveragePool},
        {"_adaptive_avg_pool3d_backward", adaptiveAveragePool}};
    return decodeBy(ops, builder);
}

} // namespace fusebench
