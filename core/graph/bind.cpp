#include "core/graph/bind.h"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>

namespace fusebench {
namespace {

using Kind = Term::Kind;

std::optional<Scalar> integerOperator(std::string_view name, int64_t a, int64_t b) {
    if (name == "+" || name == "-") {
        return Scalar::ofInteger(checkedAdd(a, checkedMultiply(b, name == "+" ? 1 : -1)));
    }
    if (name == "*") {
        return Scalar::ofInteger(checkedMultiply(a, b));
    }
    if (name == "**" && b >= 0 && b < 64) {
        return Scalar::ofInteger(product(Sizes(b, a)));
    }
    if (b <= 0) {
        return std::nullopt;
    }
    if (name == "//" || name == "FloorDiv" || name == "CleanDiv") {
        return Scalar::ofInteger(floorDivide(a, b));
    }
    if (name == "CeilDiv") {
        return Scalar::ofInteger(floorDivide(checkedAdd(a, b - 1), b));
    }
    if (name == "%" || name == "Mod" || name == "PythonMod") {
        return Scalar::ofInteger(floorModulo(a, b));
    }
    return std::nullopt;
}

std::optional<Scalar> binary(std::string_view name, Scalar left, Scalar right) {
    const double a = left.asReal();
    const double b = right.asReal();
    if (!isFloating(left.dtype) && !isFloating(right.dtype)) {
        if (const auto result = integerOperator(name, left.integer, right.integer)) {
            return result;
        }
    }
    if (name == "Max" || name == "max" || name == "Min" || name == "min") {
        return (a > b) == name.ends_with("ax") ? left : right;
    }
    const std::map<std::string_view, double> reals{{"+", a + b},           {"-", a - b},
                                                   {"*", a * b},           {"/", a / b},
                                                   {"IntTrueDiv", a / b},  {"FloatTrueDiv", a / b},
                                                   {"**", std::pow(a, b)}, {"FloatPow", std::pow(a, b)}};
    if (const auto found = reals.find(name); found != reals.end()) {
        return Scalar::ofReal(found->second);
    }
    const std::map<std::string_view, bool> truths{{"==", a == b}, {"Eq", a == b}, {"!=", a != b},
                                                  {"Ne", a != b}, {"<", a < b},   {"<=", a <= b},
                                                  {">", a > b},   {">=", a >= b}};
    const auto found = truths.find(name);
    return found == truths.end() ? std::nullopt : std::optional(Scalar::ofBool(found->second));
}

std::optional<Scalar> unary(std::string_view name, Scalar value) {
    if (name == "-") {
        return binary("*", value, Scalar::ofInteger(-1));
    }
    if (name == "ToFloat") {
        return Scalar::ofReal(value.asReal());
    }
    if (name == "OpaqueUnaryFn_sqrt" || name == "sqrt") {
        return Scalar::ofReal(std::sqrt(value.asReal()));
    }
    if (name == "floor" || name == "FloorToInt") {
        return Scalar::ofReal(std::floor(value.asReal())).to(DType::I64);
    }
    if (name == "ceiling" || name == "CeilToInt") {
        return Scalar::ofReal(std::ceil(value.asReal())).to(DType::I64);
    }
    return name == "TruncToInt" ? std::optional(value.to(DType::I64)) : std::nullopt;
}

void collectSymbols(const Term& root, std::set<std::string>& symbols) {
    root.visit([&](const Term& term) {
        if (term.is(Kind::Name)) {
            symbols.insert(term.text);
        }
    });
}

void bindSize(Term& size, const Bindings& bindings) {
    const auto value = evaluate(size, bindings);
    if (!value) {
        std::set<std::string> symbols;
        collectSymbols(size, symbols);
        for (const std::string& symbol : symbols) {
            if (!bindings.contains(symbol)) {
                throw InputError(fmt::format(
                    "the size {0} is symbolic and has no recorded value; give one with --bind {0}=N",
                    symbol));
            }
        }
    }
    if (!value || value->asReal() < 0 || value->asReal() != std::floor(value->asReal())) {
        throw InputError(fmt::format("{} is not a valid size", size.toString()));
    }
    if (isFloating(value->dtype) && value->real >= 0x1p63) {
        throw InputError("a size overflows 64 bits");
    }
    size = Term::ofScalar(value->to(DType::I64));
}

void bindType(TensorType& type, const Bindings& bindings) {
    for (Term& size : type.sizes) {
        bindSize(size, bindings);
    }
    if (type.strides) {
        for (Term& stride : *type.strides) {
            bindSize(stride, bindings);
        }
    }
    bindSize(type.offset, bindings);
    checkSize(viewOf(type));
}

void replaceSymbolicNodes(Term& term, const std::vector<Node>& nodes) {
    if (term.is(Kind::Node)) {
        const auto& symbol = nodes.at(term.integer).symbol;
        if (symbol && symbol->number()) {
            term = *symbol;
        }
    }
    for (Term& item : term.items) {
        replaceSymbolicNodes(item, nodes);
    }
}

} // namespace

void checkRank(size_t rank) {
    if (rank > maxRank) {
        throw SizeError(fmt::format("a tensor is over the limit of {} dimensions", maxRank));
    }
}

void checkSize(const View& view) {
    checkRank(view.sizes.size());
    if (view.elements() > maxTensorBytes || view.extentBytes() > maxTensorBytes) {
        throw SizeError(describeTensor(view.dtype, view.sizes) + " is larger than the limit of 64 TiB");
    }
}

std::optional<Scalar> evaluate(const Term& term, const Bindings& bindings) {
    if (term.is(Kind::Name)) {
        const auto found = bindings.find(term.text);
        return found == bindings.end() ? std::nullopt : std::optional(Scalar::ofInteger(found->second));
    }
    if ((!term.is(Kind::Operator) && !term.is(Kind::Call)) || term.items.empty()) {
        return term.number();
    }
    auto result = evaluate(term.items[0], bindings);
    if (result && term.items.size() == 1) {
        return unary(term.text, *result);
    }
    for (size_t i = 1; result && i < term.items.size(); ++i) {
        const auto next = evaluate(term.items[i], bindings);
        result = next ? binary(term.text, *result, *next) : std::nullopt;
    }
    return result;
}

std::set<std::string> symbolsOf(const Graph& graph) {
    std::set<std::string> symbols;
    for (const Node& node : graph.nodes) {
        if (node.symbol) {
            collectSymbols(*node.symbol, symbols);
        }
        if (node.tensor) {
            collectSymbols(Term::of(Kind::List, "", node.tensor->sizes), symbols);
            collectSymbols(Term::of(Kind::List, "", node.tensor->strides.value_or(std::vector<Term>())),
                           symbols);
            collectSymbols(node.tensor->offset, symbols);
        }
    }
    return symbols;
}

Graph bindSizes(Graph graph, const Bindings& bindings) {
    for (const auto& [symbol, value] : bindings) {
        graph.hints[symbol] = value;
    }
    for (Node& node : graph.nodes) {
        try {
            for (Term& argument : node.arguments) {
                replaceSymbolicNodes(argument, graph.nodes);
            }
            if (node.tensor) {
                bindType(*node.tensor, graph.hints);
            } else if (const auto value = node.symbol ? evaluate(*node.symbol, graph.hints) : std::nullopt) {
                node.symbol = Term::ofScalar(*value);
            }
        } catch (const InputError& error) {
            throw InputError(graph.file, node.line, error.what());
        }
    }
    for (Term& output : graph.outputs) {
        replaceSymbolicNodes(output, graph.nodes);
    }
    return graph;
}

std::optional<int64_t> bytesOf(const Node& node, const Bindings& bindings) {
    if (!node.tensor) {
        return std::nullopt;
    }
    try {
        int64_t bytes = elementBytes(node.tensor->dtype);
        for (const Term& term : node.tensor->sizes) {
            const auto size = evaluate(term, bindings);
            if (!size || size->integer < 0) {
                return std::nullopt;
            }
            bytes = checkedMultiply(bytes, size->integer);
        }
        return bytes;
    } catch (const InputError&) {
        return std::nullopt;
    }
}

View viewOf(const TensorType& type) {
    const auto integers = [](const std::vector<Term>& terms) {
        Sizes values;
        for (const Term& term : terms) {
            require(term.is(Kind::Integer), "a size is not bound");
            values.push_back(term.integer);
        }
        return values;
    };
    View view = View::contiguous(type.dtype, integers(type.sizes));
    if (type.strides) {
        view.strides = integers(*type.strides);
    }
    view.offset = type.offset.integer;
    return view;
}

} // namespace fusebench
