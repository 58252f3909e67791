#include "core/compiler/passes/patterns.h"

#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

Term listOf(const Sizes& numbers) {
    Term list = Term::of(Term::Kind::List, "");
    std::ranges::transform(numbers, std::back_inserter(list.items), Term::ofInteger);
    return list;
}

/// Appends a node to the replacement, and returns the term that names it.
Term addNode(Match& match, const std::string& name, const std::string& target, std::vector<Term> arguments) {
    match.replacement.push_back({.name = name, .target = target, .arguments = std::move(arguments)});
    return Term::of(Term::Kind::Name, name);
}

/// Tensor cores load 16 bytes at a time, so lines of 16-bit elements must be multiples of 8 long.
std::optional<Match> padMatmul(const PatternContext& context, NodeId id) {
    const Program& program = context.program;
    const Node& node = context.node(id);
    const Value* result = isMatmul(node.opName()) ? context.valueOf(id) : nullptr;
    const Value* matmul = result != nullptr ? &program[result->storage] : nullptr;
    if (matmul == nullptr || matmul->kind != Value::Kind::Matmul || !isHalf(matmul->dtype())) {
        return std::nullopt;
    }
    const View& a = program[matmul->operands[0]].layout;
    const View& b = program[matmul->operands[1]].layout;
    const int64_t m = a.sizes[1], k = a.sizes[2], n = b.sizes[2]; // NOLINT(readability-isolate-declaration)
    const auto missing = [](int64_t size, bool isALine) {
        return isALine && size > 1 ? floorModulo(-size, 8) : 0;
    };
    const int64_t moreN = missing(n, true);
    // An operand that is copied keeps its order.
    const int64_t moreK = missing(k, a.strides[2] == 1 || b.strides[1] == 1);
    const int64_t moreM = missing(m, a.strides[2] != 1);
    if (moreM + moreK + moreN == 0) {
        return std::nullopt;
    }
    // Padding copies each matrix once more, which pays only where multiplying takes much longer than that.
    constexpr double leastIntensity = 200;
    const double intensity =
        1 / (1 / static_cast<double>(m) + 1 / static_cast<double>(k) + 1 / static_cast<double>(n));
    const std::string sizes =
        fmt::format("{} x {} x {} to {} x {} x {}", m, k, n, m + moreM, k + moreK, n + moreN);
    const std::string why = fmt::format(
        "it makes {:.0f} multiplications for each element that it moves, and padding pays from {:.0f}",
        intensity, leastIntensity);
    if (intensity < leastIntensity) {
        return Match{
            {id}, {}, fmt::format("Not padded from {}: {}.", sizes, why), Decision::Class::Heuristic};
    }
    Match match{{id}, {}, fmt::format("Padded from {}, so that tensor cores can load it: {}.", sizes, why)};
    std::vector<Term> arguments = node.arguments;
    const auto pad = [&](size_t position, const char* suffix, int64_t rows, int64_t columns) {
        const Sizes& own = context.program[context.results[arguments[position].integer][0]].sizes();
        const auto grows = [&](size_t back, int64_t more) {
            return own.size() >= back && own[own.size() - back] > 1 ? more : 0;
        };
        Sizes amounts{0, grows(1, columns), 0, grows(2, rows)};
        amounts.resize(2 * std::min<size_t>(own.size(), 2));
        if (grows(1, columns) + grows(2, rows) > 0) {
            arguments[position] = addNode(match, node.name + suffix, "aten.constant_pad_nd.default",
                                          {arguments[position], listOf(amounts)});
        }
    };
    const size_t first = node.opName().size() > 3 ? 1 : 0;
    if (!context.operand(id, first + 1)) {
        return std::nullopt;
    }
    if (first == 1) {
        pad(0, "_padded_bias", moreM, moreN);
    }
    pad(first, "_padded_left", moreM, moreK);
    pad(first + 1, "_padded_right", moreK, moreN);
    Term product = addNode(match, node.name, node.target, arguments);
    if (moreM + moreN > 0) {
        product = addNode(match, node.name + "_cropped", "aten.constant_pad_nd.default",
                          {product, listOf({0, -moreN, 0, -moreM})});
    }
    return match;
}

/// mm and the add of a bias become addmm, unless more pointwise work follows, which needs a kernel anyway.
std::optional<Match> addToMatmul(const PatternContext& context, NodeId id) {
    const Node& add = context.node(id);
    for (size_t side = 0; add.target == "aten.add.Tensor" && add.arguments.size() == 2 && side < 2; ++side) {
        const auto mm = context.operand(id, side);
        const auto bias = context.operand(id, 1 - side);
        if (!mm || !bias || context.node(*mm).target != "aten.mm.default" || context.users[*mm].size() != 1 ||
            context.results[*bias].size() != 1) {
            continue;
        }
        const Value* product = context.valueOf(*mm);
        const Value& addend = context.program[context.results[*bias][0]];
        if (product == nullptr || context.valueOf(id) == nullptr || addend.dtype() != product->dtype() ||
            addend.sizes() != Sizes{product->sizes()[1]} || addend.layout.strides[0] != 1 ||
            !context.program[addend.storage].isExternal()) {
            continue;
        }
        Match match{{*mm, id},
                    {},
                    fmt::format("The library adds {} itself, which saves a pass over {}.",
                                context.node(*bias).name, formatBytes(product->bytes()))};
        const auto isKernel = [&](NodeId user) {
            return user >= 0 && context.valueOf(user) != nullptr && !isMatmul(context.node(user).opName());
        };
        if (isHalf(product->dtype())) {
            return Match{
                match.nodes,
                {},
                fmt::format("Not made an addmm: that would skip a rounding to {}.", nameOf(product->dtype())),
                Decision::Class::Illegal};
        }
        if (std::ranges::any_of(context.users[id], isKernel)) {
            return Match{match.nodes,
                         {},
                         "Not made an addmm: the add can fuse with its users, at no cost.",
                         Decision::Class::Heuristic};
        }
        std::vector<Term> arguments = context.node(*mm).arguments;
        arguments.insert(arguments.begin(), add.arguments[1 - side]);
        addNode(match, add.name, "aten.addmm.default", arguments);
        return match;
    }
    return std::nullopt;
}

/// The pieces of a split, put together again as they were.
std::optional<Match> splitThenCat(const PatternContext& context, NodeId id) {
    const Value* whole = context.node(id).target == "aten.cat.default" ? context.valueOf(id) : nullptr;
    const auto pieces = context.node(id).inputs();
    const auto split = whole != nullptr && !pieces.empty() ? context.operand(pieces[0], 0) : std::nullopt;
    if (!split || !context.node(*split).opName().starts_with("split") || context.users[*split] != pieces ||
        whole->operands != context.results[*split] ||
        std::ranges::any_of(pieces, [&](NodeId piece) { return context.users[piece].size() != 1; })) {
        return std::nullopt;
    }
    const ValueId source = context.program[whole->operands[0]].operands.at(0);
    if (context.program[source].sizes() != whole->sizes()) {
        return std::nullopt;
    }
    Match match{{*split},
                {},
                fmt::format("The cat undoes the split, so it is a plain copy of {}, with no choice among {}.",
                            context.program.nameOf(source), counted(count(pieces), "piece"))};
    append(match.nodes, pieces);
    match.nodes.push_back(id);
    const Term order = Term::of(Term::Kind::Keyword, "memory_format",
                                {Term::of(Term::Kind::Name, "torch.contiguous_format")});
    addNode(match, context.node(id).name, "aten.clone.default", {context.node(*split).arguments[0], order});
    return match;
}

/// As in decoding. Such a matmul only streams its right operand, and as a sum it fuses with its neighbours.
std::optional<Match> sumFewRows(const PatternContext& context, NodeId id) {
    constexpr int64_t mostRows = 4;
    constexpr int64_t shortestSide = 64;
    const Node& node = context.node(id);
    const size_t first = node.target == "aten.addmm.default" ? 1 : 0;
    const bool isPlain =
        (first == 1 || node.target == "aten.mm.default") && node.arguments.size() == first + 2;
    const Value* result = isPlain ? context.valueOf(id) : nullptr;
    const Value* matmul = result != nullptr ? &context.program[result->storage] : nullptr;
    if (matmul == nullptr || matmul->kind != Value::Kind::Matmul) {
        return std::nullopt;
    }
    const int64_t rows = result->sizes()[0];
    const int64_t length = context.program[matmul->operands[0]].sizes()[2];
    if (rows > mostRows || std::min(length, result->sizes()[1]) < shortestSide) {
        return std::nullopt;
    }
    Match match{{id},
                {},
                fmt::format("With {}, it is {} sums of {} products for each, which read the weights once.",
                            counted(rows, "row"), result->sizes()[1], length)};
    const auto add = [&](const char* op, std::vector<Term> arguments) {
        return addNode(match, fmt::format("{}_part_{}", node.name, match.replacement.size()), op,
                       std::move(arguments));
    };
    const auto nameOfType = [](DType dtype) {
        return Term::of(Term::Kind::Name, "torch." + torchName(dtype));
    };
    const auto widened = [&](const Term& tensor) {
        return add("prims.convert_element_type.default",
                   {tensor, nameOfType(arithmeticType(result->dtype()))});
    };
    const Term left = widened(node.arguments[first]);
    const Term right = widened(add("aten.permute.default", {node.arguments[first + 1], listOf({1, 0})}));
    Term sums = Term::of(Term::Kind::List, "");
    for (int64_t row = 0; row < rows; ++row) {
        const Term own = add("aten.select.int", {left, Term::ofInteger(0), Term::ofInteger(row)});
        const Term sum = add("aten.sum.dim_IntList", {add("aten.mul.Tensor", {right, own}), listOf({1})});
        sums.items.push_back(add("aten.unsqueeze.default", {sum, Term::ofInteger(0)}));
    }
    Term product = rows == 1 ? sums.items[0] : add("aten.cat.default", {sums});
    if (first == 1) {
        product = add("aten.add.Tensor", {product, widened(node.arguments[0])});
    }
    addNode(match, node.name, "prims.convert_element_type.default", {product, nameOfType(result->dtype())});
    return match;
}

constexpr std::array table{Pattern{"few_rows", sumFewRows}, Pattern{"pad_mm", padMatmul},
                           Pattern{"add_mm", addToMatmul}, Pattern{"split_cat", splitThenCat}};

} // namespace

PatternContext::PatternContext(const Program& decoded)
    : program(decoded), results(decoded.resultsByNode()), users(results.size()) {
    for (NodeId id = 0; id < count(users); ++id) {
        for (const NodeId input : node(id).inputs()) {
            users[input].push_back(id);
        }
    }
    for (const Term& output : program.graph.outputs) {
        if (output.is(Term::Kind::Node)) {
            users[output.integer].push_back(-1);
        }
    }
}

const Value* PatternContext::valueOf(NodeId id) const {
    return results[id].size() == 1 && program[results[id][0]].kind != Value::Kind::Library
               ? &program[results[id][0]]
               : nullptr;
}

std::optional<NodeId> PatternContext::operand(NodeId id, size_t position) const {
    const auto& arguments = node(id).arguments;
    return position < arguments.size() && arguments[position].is(Term::Kind::Node)
               ? std::optional(static_cast<NodeId>(arguments[position].integer))
               : std::nullopt;
}

std::span<const Pattern> patterns() {
    return table;
}

} // namespace fusebench
