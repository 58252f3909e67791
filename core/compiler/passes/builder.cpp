#include "core/compiler/passes/builder.h"

#include "core/compiler/passes/shapes.h"
#include "core/graph/bind.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Kind = Value::Kind;

/// A result keeps the order of its first operand that has one for every dimension, as in PyTorch.
View layoutLike(DType dtype, const Sizes& sizes, const std::vector<const Value*>& operands) {
    for (const Value* operand : operands) {
        if (operand->sizes() == sizes && !operand->layout.mayOverlapItself()) {
            Sizes strides = operand->layout.strides;
            std::transform(strides.begin(), strides.end(), strides.begin(),
                           [](int64_t s) { return std::abs(s); });
            return View::denseLike(dtype, sizes, strides);
        }
    }
    return View::contiguous(dtype, sizes);
}

/// The strides that show `view` with other sizes, if there are any.
std::optional<Sizes> stridesForReshape(const View& view, const Sizes& sizes) {
    Sizes strides(sizes.size(), 1);
    int from = count(view.sizes) - 1;
    int64_t stride = 1; // Of the next element in the present run of evenly spaced ones.
    int64_t left = 1;   // How often `stride` still fits into that run.
    for (int to = count(sizes) - 1; to >= 0 && view.elements() > 0; --to) {
        for (; left % sizes[to] != 0; --from) {
            if (left == 1) {
                stride = view.strides[from];
            } else if (view.sizes[from] != 1 && view.strides[from] != stride * left) {
                return std::nullopt;
            }
            left *= view.sizes[from];
        }
        strides[to] = stride;
        stride *= sizes[to];
        left /= sizes[to];
    }
    return strides;
}

} // namespace

Builder Builder::forPart(const Node& part) const {
    Builder builder = *this;
    builder.node_ = &part;
    return builder;
}

const Term* Builder::find(int position, std::string_view keyword) const {
    return findArgument(node().arguments, position, keyword);
}

const Term& Builder::argument(int position, std::string_view keyword) const {
    const Term* term = find(position, keyword);
    if (term == nullptr) {
        throw Unsupported(fmt::format("its argument '{}' is missing", keyword));
    }
    return *term;
}

ValueId Builder::tensor(const Term& term) const {
    if (!term.is(Term::Kind::Node) || results_.at(term.integer).size() != 1) {
        throw Unsupported(term.toString() + " is not a tensor");
    }
    const ValueId id = results_[term.integer][0];
    if (!program_[id].hasType) {
        throw Unsupported("the file gives no type for " + term.text);
    }
    return id;
}

ValueId Builder::tensor(int position, std::string_view keyword) const {
    return tensor(argument(position, keyword));
}

Scalar Builder::number(int position, std::string_view keyword, std::optional<Scalar> fallback) const {
    const auto value =
        fallback && find(position, keyword) == nullptr ? fallback : argument(position, keyword).number();
    if (!value) {
        throw Unsupported(fmt::format("its argument '{}' is not a known number", keyword));
    }
    return *value;
}

int64_t Builder::integer(int position, std::string_view keyword, std::optional<int64_t> fallback) const {
    const Scalar value =
        number(position, keyword, fallback ? std::optional(Scalar::ofInteger(*fallback)) : std::nullopt);
    if (isFloating(value.dtype)) {
        throw Unsupported(fmt::format("its argument '{}' is not an integer", keyword));
    }
    return value.integer;
}

Sizes Builder::integers(int position, std::string_view keyword) const {
    const Term* term = find(position, keyword);
    Sizes values;
    if (term != nullptr) {
        for (const Term& item : term->is(Term::Kind::List) ? term->items : std::vector{*term}) {
            if (!item.is(Term::Kind::Integer)) {
                throw Unsupported(fmt::format("its argument '{}' is not a list of known integers", keyword));
            }
            values.push_back(item.integer);
        }
    }
    return values;
}

std::optional<DType> Builder::dtype(int position) const {
    const Term* term = find(position, "dtype");
    const auto found = term != nullptr ? dtypeFromTorch(term->text) : std::nullopt;
    if (term != nullptr && !found) {
        throw Unsupported("the dtype " + term->toString() + " is unknown");
    }
    return found;
}

ValueId Builder::add(Value value) {
    const bool computes = !value.isView && value.kind != Kind::Input && value.kind != Kind::Library &&
                          value.kind != Kind::LibraryResult;
    const bool onlyMoves =
        value.kind == Kind::Recode ||
        (contains(std::array{Kind::Convert, Kind::Reshape, Kind::Concatenate, Kind::Gather, Kind::Mutation},
                  value.kind) &&
         program_[value.operands.at(0)].dtype() == value.dtype());
    std::vector<DType> dtypes{value.dtype()};
    for (const ValueId operand : value.operands) {
        dtypes.push_back(program_[operand].dtype());
    }
    for (const DType each : dtypes) {
        if (computes && !isComputable(each) && !(onlyMoves && isFloat8(each))) {
            throw Unsupported("there is no arithmetic on " + nameOf(each) + " yet");
        }
    }
    if (std::any_of(value.sizes().begin(), value.sizes().end(), [](int64_t size) { return size < 0; })) {
        throw Unsupported("the shape " + formatList(value.sizes()) + " has a negative size");
    }
    checkRank(value.sizes().size());
    if (value.layout.elements() > maxTensorBytes) {
        throw InputError("the shape " + formatList(value.sizes()) + " is larger than the limit of 64 TiB");
    }
    const ValueId id = count(program_.values);
    value.node = id_;
    value.hasTorchLayout = hasTorchLayout(value);
    value.storage = value.storage < 0 ? id : value.storage;
    program_.values.push_back(std::move(value));
    return id;
}

/// PyTorch's rules for strides agree with ours where all operands lie in one order.
bool Builder::hasTorchLayout(const Value& value) const {
    const bool isAsked =
        find(-1, "memory_format") != nullptr && find(-1, "memory_format")->text != "torch.preserve_format";
    if (value.isExternal() || value.kind == Kind::Reduce || isAsked) {
        return true;
    }
    return std::ranges::all_of(value.operands, [&](ValueId id) {
        const Value& operand = program_[id];
        const auto isLike = [&](const View& order) {
            return liesAlike(View::denseLike(order.dtype, order.sizes, operand.layout.strides), order);
        };
        const View plain = View::contiguous(operand.dtype(), operand.sizes());
        const bool isMatched =
            operand.sizes() == value.sizes()
                ? isLike(value.layout)
                : (isLike(plain) && value.layout == View::contiguous(value.dtype(), value.sizes())) ||
                      operand.rank() < 2;
        return operand.hasTorchLayout && (value.isView || value.overwrites() || isMatched);
    });
}

ValueId Builder::constant(Scalar scalar, const Sizes& sizes) {
    return add({.kind = Kind::Constant, .layout = View::contiguous(scalar.dtype, sizes), .scalar = scalar});
}

ValueId Builder::convert(ValueId operand, DType dtype) {
    return program_[operand].dtype() == dtype ? operand : copy(operand, dtype);
}

ValueId Builder::copy(ValueId operand, DType dtype, const std::optional<Sizes>& strides) {
    if (const DType own = program_[operand].dtype(); own != dtype && (isFloat8(own) || isFloat8(dtype))) {
        const ValueId source = isFloat8(own) ? operand : convert(operand, DType::F32);
        const View layout =
            layoutLike(isFloat8(own) ? DType::F32 : dtype, sizes(source), {&program_[source]});
        return copy(add({.kind = Kind::Recode, .layout = layout, .operands = {source}}), dtype, strides);
    }
    const Value& from = program_[operand];
    return add({.kind = Kind::Convert,
                .layout = strides ? View::denseLike(dtype, from.sizes(), *strides)
                                  : layoutLike(dtype, from.sizes(), {&from}),
                .operands = {operand}});
}

ValueId Builder::apply(std::string_view name, const std::vector<ValueId>& operands) {
    const PointwiseOp& op = pointwiseOp(name);
    Sizes shape;
    std::vector<const Value*> values;
    for (const ValueId operand : operands) {
        values.push_back(&program_[operand]);
        shape = broadcast(shape, values.back()->sizes());
    }
    const DType operandType = values.back()->dtype();
    if (isFloating(operandType) ? op.onReals == nullptr : op.onIntegers == nullptr) {
        throw Unsupported(fmt::format("{} is not defined for {}", name, nameOf(operandType)));
    }
    const DType result = op.rule == TypeRule::ToBool ? DType::Bool : operandType;
    return add({.kind = Kind::Pointwise,
                .layout = layoutLike(result, shape, values),
                .operands = operands,
                .op = &op});
}

ValueId Builder::apply(std::string_view op, ValueId operand, Scalar number) {
    return apply(op, {operand, constant(number.to(program_[operand].dtype()))});
}

ValueId Builder::where(ValueId condition, ValueId yes, ValueId no) {
    const DType dtype = program_[yes].dtype();
    return convert(apply("where", {condition, widen(yes), widen(no)}), dtype);
}

ValueId Builder::remap(ValueId operand, const Sizes& sizes, const std::vector<SourceDimension>& source) {
    const Value& from = program_[operand];
    View layout{from.dtype(), sizes, Sizes(sizes.size(), 0), from.layout.offset};
    for (size_t i = 0; i < source.size(); ++i) {
        layout.offset += source[i].start * from.layout.strides[i];
        for (const auto& [dimension, step] : source[i].steps) {
            layout.strides[dimension] += step * from.layout.strides[i];
        }
    }
    return add({.kind = Kind::Remap,
                .layout = layout,
                .storage = from.storage,
                .isView = true,
                .operands = {operand},
                .source = source});
}

ValueId Builder::reshape(ValueId operand, const Sizes& sizes) {
    const Value& from = program_[operand];
    if (product(sizes) != from.layout.elements()) {
        throw Unsupported(
            fmt::format("{} cannot be viewed as {}", formatList(from.sizes()), formatList(sizes)));
    }
    Value value{
        .kind = Kind::Reshape, .layout = View::contiguous(from.dtype(), sizes), .operands = {operand}};
    if (const auto strides = stridesForReshape(from.layout, sizes)) {
        value.layout.strides = *strides;
        value.layout.offset = from.layout.offset;
        value.storage = from.storage;
        value.isView = true;
    }
    return add(std::move(value));
}

ValueId Builder::expand(ValueId operand, const Sizes& sizes) {
    const Sizes from = this->sizes(operand);
    if (broadcast(from, sizes) != sizes) {
        throw Unsupported(fmt::format("{} cannot be expanded to {}", formatList(from), formatList(sizes)));
    }
    std::vector<SourceDimension> source(from.size());
    for (int i = 0; i < count(from); ++i) {
        source[i] = from[i] == 1 ? SourceDimension() : SourceDimension::along(count(sizes) - count(from) + i);
    }
    return remap(operand, sizes, source);
}

ValueId Builder::reduce(Value model, DType dtype, bool keepsDimensions) {
    const Value& operand = program_[model.operands.at(0)];
    const bool needsAnElement = contains(
        std::array{Reduction::Max, Reduction::Min, Reduction::ArgMax, Reduction::ArgMin}, model.reduction);
    Sizes sizes;
    for (int i = 0; i < operand.rank(); ++i) {
        const bool reduced = contains(model.dimensions, i);
        if (reduced && operand.sizes()[i] == 0 && needsAnElement && operand.dtype() != DType::Bool) {
            throw Unsupported("an empty dimension has no largest or smallest element");
        }
        if (!reduced || keepsDimensions) {
            sizes.push_back(reduced ? 1 : operand.sizes()[i]);
        }
    }
    model.kind = Kind::Reduce;
    model.layout = View::contiguous(dtype, sizes);
    return add(std::move(model));
}

Results decodeOp(Builder& builder) {
    const std::string& target = builder.node().target;
    if ((target.starts_with("aten.") || target.starts_with("prims.")) && builder.find(-1, "out") == nullptr) {
        for (const auto family : {decodeView, decodeCopy, decodeReduction, decodePointwise, decodeMatmul,
                                  decodeGather, decodeScatter, decodePool, decodeRandom, decodeForeach}) {
            if (auto results = family(builder)) {
                return std::move(*results);
            }
        }
    }
    throw Unsupported("Fusebench does not compile this op");
}

Sizes broadcast(Sizes a, Sizes b) {
    if (a.size() < b.size()) {
        std::swap(a, b);
    }
    const size_t skipped = a.size() - b.size();
    for (size_t i = 0; i < b.size(); ++i) {
        if (a[skipped + i] != b[i] && a[skipped + i] != 1 && b[i] != 1) {
            throw Unsupported(
                fmt::format("the shapes {} and {} do not broadcast", formatList(a), formatList(b)));
        }
        a[skipped + i] = b[i] == 1 ? a[skipped + i] : b[i];
    }
    return a;
}

int wrapDimension(int64_t dimension, int rank) {
    const int limit = std::max(rank, 1);
    if (dimension < -limit || dimension >= limit) {
        throw Unsupported(fmt::format("a tensor of rank {} has no dimension {}", rank, dimension));
    }
    return static_cast<int>(dimension < 0 ? dimension + limit : dimension);
}

std::vector<SourceDimension> identitySource(int rank) {
    std::vector<SourceDimension> source(rank);
    for (int i = 0; i < rank; ++i) {
        source[i] = SourceDimension::along(i);
    }
    return source;
}

} // namespace fusebench
