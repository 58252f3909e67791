// Ops that give a tensor with some of its elements replaced or added to.
#include "core/compiler/passes/selection.h"
#include "core/support/containers.h"

namespace fusebench {
namespace {

/// Notes the node for the reinplace pass, and returns the tensor that it may write into.
ValueId writableTarget(Builder& builder, ValueId target, std::vector<ValueId> sources,
                       bool canBePointwise = false) {
    builder.program().scatters.push_back(
        {builder.nodeId(), target, std::move(sources), target, canBePointwise});
    return builder.isInPlace() || canBePointwise ? target : builder.copy(target, builder[target].dtype());
}

/// Broadcast to the selection. PyTorch drops leading dimensions of size 1 that are too many.
ValueId updatesFor(Builder& builder, ValueId updates, const Subset& selection, DType dtype) {
    Sizes sizes = builder.sizes(updates);
    while (sizes.size() > selection.sizes.size() && sizes[0] == 1) {
        sizes.erase(sizes.begin());
    }
    return builder.expand(builder.reshape(builder.convert(updates, dtype), sizes), selection.sizes);
}

/// `target` must be writable.
ValueId scattered(Builder& builder, ValueId target, const Subset& selection, ValueId updates,
                  std::optional<Reduction> merge = {}) {
    std::vector operands{target, updatesFor(builder, updates, selection, builder[target].dtype())};
    if (product(selection.sizes) == 0) {
        return builder.reshape(target, builder.sizes(target));
    }
    append(operands, selection.indices);
    Value scatter{.kind = Value::Kind::Scatter,
                  .layout = builder[target].layout,
                  .storage = builder[target].storage,
                  .operands = operands,
                  .reduction = merge.value_or(Reduction::Sum),
                  .accumulates = merge.has_value(),
                  .wrapsIndices = selection.wrapsIndices,
                  .dimensions = selection.dimensions,
                  .source = selection.source};
    if (builder.program().graph.torch.isDeterministic && scatter.dependsOnOrder()) {
        throw Unsupported("deterministic mode is on, and the order of its updates would decide its result");
    }
    return builder.add(std::move(scatter));
}

ValueId scatterInto(Builder& builder, ValueId target, const Subset& selection, ValueId updates,
                    std::optional<Reduction> merge = {}) {
    std::vector sources = selection.indices;
    sources.push_back(updates);
    const ValueId writable = writableTarget(builder, target, sources);
    builder.program().scatters.back().update = {selection, updates, merge};
    return scattered(builder, writable, selection, updates, merge);
}

/// An assignment to a view of a view, such as cache[1, :, 5] = k, comes as a scatter into the outer view,
/// whose result then replaces that view. If `values` is such a result: what really changes in the target.
std::optional<std::pair<NodeId, Update>> changeWithin(Builder& builder, ValueId target, const Subset& outer,
                                                      ValueId values) {
    const Program& program = builder.program();
    const auto inner =
        std::ranges::find(program.scatters.rbegin(), program.scatters.rend(), values, &ScatterSite::result);
    const ValueId view = builder.remap(target, outer.sizes, outer.source);
    if (inner == program.scatters.rend() || !inner->update || inner->node == builder.nodeId() ||
        program.baseOf(inner->target) != program.baseOf(target) ||
        !liesAlike(program[inner->target].layout, program[view].layout)) {
        return std::nullopt;
    }
    Update update = *inner->update;
    const Subset within = update.selection;
    update.selection.source = outer.source;
    for (int dimension = 0; SourceDimension & each : update.selection.source) {
        if (!each.steps.empty()) {
            const auto [along, size] = each.steps.at(0);
            const auto indexed = std::ranges::find(within.dimensions, along);
            if (indexed != within.dimensions.end()) {
                if (outer.sizes[along] != program[target].sizes()[dimension]) {
                    return std::nullopt;
                }
                update.selection.dimensions[indexed - within.dimensions.begin()] = dimension;
            }
            each = {each.start + size * within.source[along].start, within.source[along].steps};
            std::ranges::for_each(each.steps, [&, factor = size](auto& step) { step.size *= factor; });
        }
        ++dimension;
    }
    const auto isInTarget = [&](ValueId id) { return program[id].storage == program[target].storage; };
    return isInTarget(values) || isInTarget(update.values) || std::ranges::any_of(within.indices, isInTarget)
               ? std::nullopt
               : std::optional(std::pair(inner->node, update));
}

ValueId indexPut(Builder& builder) {
    const ValueId target = builder.tensor(0);
    const ValueId updates = builder.tensor(2, "values");
    const bool adds = builder.integer(3, "accumulate", 0) != 0;
    const auto& items = builder.argument(1, "indices").items;
    const int given =
        count(items) - static_cast<int>(std::ranges::count(items, Term::Kind::None, &Term::kind));
    const DType dtype = builder[target].dtype();
    // One number for wherever a mask holds is a choice for each element.
    if (given == 1 && items.back().is(Term::Kind::Node) && builder[updates].layout.elements() == 1) {
        const ValueId mask = builder.tensor(items.back());
        if (builder[mask].dtype() == DType::Bool &&
            count(items) - 1 + builder[mask].rank() <= builder[target].rank()) {
            const ValueId value = builder.convert(builder.reshape(updates, {}), dtype);
            const ValueId replacement =
                adds ? builder.convert(builder.apply("add", {builder.widen(target), builder.widen(value)}),
                                       dtype)
                     : value;
            return builder.where(placed(builder, mask, builder.sizes(target), count(items) - 1), replacement,
                                 target);
        }
    }
    return scatterInto(builder, target, readIndices(builder, target, 1), updates,
                       adds ? std::optional(Reduction::Sum) : std::nullopt);
}

ValueId maskedAccumulate(Builder& builder) {
    const ValueId target = builder.tensor(0);
    const ValueId updates = builder.tensor(3, "values");
    const ValueId masked = builder.where(builder.convert(builder.tensor(1, "mask"), DType::Bool), updates,
                                         builder.constant(Scalar().to(builder[updates].dtype())));
    return scatterInto(builder, target, clamped(builder, target, readIndices(builder, target, 2)), masked,
                       Reduction::Sum);
}

/// index_add and index_copy
ValueId alongOneIndex(Builder& builder) {
    const ValueId target = builder.tensor(0);
    std::vector<std::optional<ValueId>> indices(dimensionOf(builder, target, builder.integer(1, "dim")));
    indices.emplace_back(withADimension(builder, builder.tensor(2, "index")));
    ValueId updates = builder.tensor(3, "source");
    if (const Scalar alpha = builder.number(-1, "alpha", Scalar::ofInteger(1)); alpha.asReal() != 1) {
        updates = builder.apply("mul", builder.widen(updates), alpha);
    }
    return scatterInto(builder, target, byIndices(builder, target, indices), updates,
                       builder.node().opName() == "index_add" ? std::optional(Reduction::Sum) : std::nullopt);
}

ValueId embeddingBackward(Builder& builder) {
    const ValueId gradient = builder.tensor(0, "grad_output");
    const ValueId index = builder.tensor(1, "indices");
    const DType dtype = builder[gradient].dtype();
    if (builder.integer(4, "scale_grad_by_freq") != 0) {
        throw Unsupported("scale_grad_by_freq is not compiled");
    }
    const Scalar zero = Scalar().to(arithmeticType(dtype));
    const Sizes sizes{builder.integer(2, "num_weights"),
                      builder.sizes(gradient)[dimensionOf(builder, gradient, -1)]};
    const ValueId sums = builder.copy(builder.constant(zero, sizes), zero.dtype);
    const ValueId isPadding =
        builder.apply("eq", builder.convert(index, DType::I64), builder.integer(3, "padding_idx"));
    const ValueId updates = builder.where(unsqueezed(builder, isPadding, builder[index].rank()),
                                          builder.constant(zero), builder.widen(gradient));
    return builder.convert(
        scattered(builder, sums, byIndices(builder, sums, {index}), updates, Reduction::Sum), dtype);
}

std::optional<Reduction> mergeOf(const Builder& builder) {
    static const std::map<std::string, Reduction> names{
        {"add", Reduction::Sum},      {"sum", Reduction::Sum},   {"multiply", Reduction::Product},
        {"prod", Reduction::Product}, {"mean", Reduction::Mean}, {"amax", Reduction::Max},
        {"amin", Reduction::Min}};
    const Term* name = builder.find(4, "reduce");
    if (name == nullptr) {
        return builder.node().opName() == "scatter_add" ? std::optional(Reduction::Sum) : std::nullopt;
    }
    if (!names.contains(name->text)) {
        throw Unsupported("the reduction " + name->toString() + " is unknown");
    }
    return names.at(name->text);
}

Scalar neutralOf(Reduction merge, DType dtype) {
    if (merge != Reduction::Max && merge != Reduction::Min) {
        return Scalar::ofInteger(merge == Reduction::Product ? 1 : 0).to(dtype);
    }
    return merge == Reduction::Max ? lowestOf(dtype) : highestOf(dtype);
}

/// scatter, scatter_add and scatter_reduce
ValueId scatter(Builder& builder) {
    const Sizes sizes = builder.sizes(builder.tensor(0));
    const ValueId target = withADimension(builder, builder.tensor(0));
    const DType dtype = builder[target].dtype();
    const ValueId index = withADimension(builder, builder.tensor(2, "index"));
    const Subset selection = alongDimension(builder, target, builder.integer(1, "dim"), index);
    const bool isNumber = builder.node().overload().starts_with("value");
    ValueId updates =
        isNumber ? builder.constant(builder.number(3, "value").to(dtype)) : builder.tensor(3, "src");
    if (const Sizes given = builder.sizes(updates); !given.empty()) {
        if (!std::ranges::equal(given, selection.sizes, std::greater_equal())) {
            throw Unsupported("its source is smaller than its index");
        }
        updates = builder.remap(updates, selection.sizes, identitySource(count(given)));
    }
    const auto merge = mergeOf(builder);
    const bool includesSelf = builder.integer(-1, "include_self", 1) != 0;
    ValueId result = writableTarget(builder, target, {index, updates});
    if (merge && !includesSelf) {
        result = scattered(builder, result, selection, builder.constant(neutralOf(*merge, dtype)));
    }
    result =
        scattered(builder, result, selection, updates, merge == Reduction::Mean ? Reduction::Sum : merge);
    if (merge == Reduction::Mean) {
        const ValueId none = builder.constant(Scalar::ofInteger(includesSelf ? 1 : 0), builder.sizes(target));
        const ValueId counts = scattered(builder, builder.copy(none, DType::I64), selection,
                                         builder.constant(Scalar::ofInteger(1)), Reduction::Sum);
        const ValueId divisor = builder.convert(builder.apply("maximum", counts, 1), arithmeticType(dtype));
        result = builder.convert(
            builder.apply(isFloating(dtype) ? "div" : "floor_divide", {builder.widen(result), divisor}),
            dtype);
    }
    return sizes.empty() ? builder.reshape(result, {}) : result;
}

/// slice_scatter and select_scatter. As a concatenation they fuse with their neighbours, which a scatter
/// cannot.
template <Subset (*Read)(const Builder&, ValueId, int)> ValueId replacePart(Builder& builder) {
    const ValueId target = builder.tensor(0);
    const Subset selection = Read(builder, target, 2);
    const ValueId updates = builder.tensor(1, "src");
    const View whole = builder[target].layout;
    const int dimension = dimensionOf(builder, target, builder.integer(2, "dim", 0));
    const auto& [start, steps] = selection.source[dimension];
    const bool isOnePiece = steps.empty() || steps[0].size == 1;
    const ValueId writable = writableTarget(builder, target, {updates}, isOnePiece);
    const auto change = changeWithin(builder, target, selection, updates);
    const Update update = change ? change->second : Update{selection, updates};
    builder.program().scatters.back().update = update;
    if (builder.isInPlace() && change) {
        builder.program().foldedScatters[change->first] = builder.nodeId();
        return scattered(builder, writable, update.selection, update.values, update.merge);
    }
    if (builder.isInPlace() || !isOnePiece) {
        return scattered(builder, writable, selection, updates);
    }
    ValueId piece = updatesFor(builder, updates, selection, whole.dtype);
    piece = steps.empty() ? unsqueezed(builder, piece, dimension) : piece;
    const int64_t end = start + builder.sizes(piece)[dimension];
    const ValueId joined =
        concatenated(builder,
                     {sliced(builder, target, dimension, 0, start), piece,
                      sliced(builder, target, dimension, end, whole.sizes[dimension] - end)},
                     dimension);
    return builder.copy(joined, whole.dtype,
                        whole.mayOverlapItself() ? std::nullopt : std::optional(whole.strides));
}

ValueId replaceDiagonal(Builder& builder) {
    const ValueId target = builder.tensor(0);
    return scatterInto(builder, target, readDiagonal(builder, target, 2), builder.tensor(1, "src"));
}

ValueId replaceStrided(Builder& builder) {
    const ValueId target = builder.tensor(0);
    const View layout = builder[target].layout;
    const Subset selection = readStrided(builder, target, 2, layout.offset);
    const ValueId result =
        scatterInto(builder, inMemoryOrder(builder, target), selection, builder.tensor(1, "src"));
    builder.program().scatters.back().update.reset(); // It is of another shape than the result.
    return fromMemoryOrder(builder, result, layout);
}

} // namespace

std::optional<Results> decodeScatter(Builder& builder) {
    static const std::map<std::string, ValueId (*)(Builder&)> ops{
        {"index_put", indexPut},
        {"_unsafe_index_put", indexPut},
        {"_unsafe_masked_index_put_accumulate", maskedAccumulate},
        {"index_add", alongOneIndex},
        {"index_copy", alongOneIndex},
        {"embedding_dense_backward", embeddingBackward},
        {"scatter", scatter},
        {"scatter_add", scatter},
        {"scatter_reduce", scatter},
        {"slice_scatter", replacePart<readSlice>},
        {"select_scatter", replacePart<readSelect>},
        {"diagonal_scatter", replaceDiagonal},
        {"as_strided_scatter", replaceStrided}};
    auto results = decodeBy(ops, builder);
    if (auto& sites = builder.program().scatters;
        results && !sites.empty() && sites.back().node == builder.nodeId()) {
        sites.back().result = results->front();
    }
    return results;
}

} // namespace fusebench
