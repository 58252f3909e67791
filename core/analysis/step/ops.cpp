#include "core/analysis/step/ops.h"

#include "core/graph/bind.h"
#include "core/support/text.h"

#include <fmt/ranges.h>
#include <numeric>

namespace fusebench {
namespace {

double elementsIn(std::span<const int64_t> sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
}

std::string crossed(std::span<const int64_t> sizes) {
    return fmt::format("{}", fmt::join(sizes, "×"));
}

Arithmetic ofMatmul(const Sizes& left, const Sizes& right, DType dtype) {
    if (left.size() < 2 || right.size() != left.size()) {
        return {};
    }
    Sizes sizes(left.begin(), left.end() - 1);
    sizes.insert(sizes.end(), {right.back(), left.back()});
    const double elements =
        elementsIn(left) + elementsIn(right) + elementsIn(Sizes(sizes.begin(), sizes.end() - 1));
    return {crossed(sizes) + " " + nameOf(dtype), 2 * elementsIn(sizes), dtype,
            elements * static_cast<double>(elementBytes(dtype))};
}

bool isTrue(const Term* term) {
    return term != nullptr && term->is(Term::Kind::Bool) && term->integer != 0;
}

Arithmetic ofAttention(const Graph& graph, const Node& node, bool isBackward) {
    const Node* query = operandOf(graph, node, isBackward ? 1 : 0);
    const Sizes queries = sizesOf(graph, query);
    const Sizes keys = sizesOf(graph, operandOf(graph, node, isBackward ? 2 : 1));
    if (queries.size() != 4 || keys.size() != 4 || !node.opName().starts_with("_scaled_dot_product")) {
        return {};
    }
    // In each of these ops, is_causal follows dropout_p, the first real number.
    const auto dropout = std::ranges::find(node.arguments, Term::Kind::Real, &Term::kind);
    const bool isCausal =
        node.arguments.end() - dropout > 1 &&
        (isTrue(&dropout[1]) || (isBackward && isTrue(findArgument(node.arguments, 11, {}))));
    const double matmuls = isBackward ? 5 : 2;
    const double flops =
        2 * matmuls * elementsIn(queries) * static_cast<double>(keys[2]) * (isCausal ? 0.5 : 1);
    const DType dtype = query->tensor.value().dtype;
    return {
        fmt::format("{}, {} keys{} {}", crossed(queries), keys[2], isCausal ? ", causal" : "", nameOf(dtype)),
        flops, dtype};
}

Arithmetic ofConvolution(const Graph& graph, const Node& node, bool isBackward) {
    const Node* image = operandOf(graph, node, isBackward ? 1 : 0);
    const Sizes input = sizesOf(graph, image);
    const Sizes weight = sizesOf(graph, operandOf(graph, node, isBackward ? 2 : 1));
    const Sizes output = sizesOf(graph, isBackward ? operandOf(graph, node, 0) : &node);
    if (input.empty() || weight.empty() || output.empty()) {
        return {};
    }
    const bool isTransposed = isTrue(findArgument(node.arguments, isBackward ? 7 : 6, "transposed"));
    double passes = 1;
    if (const Term* wanted = findArgument(node.arguments, 10, "output_mask");
        wanted != nullptr && wanted->items.size() == 3) {
        passes = (isTrue(&wanted->items[0]) ? 1 : 0) + (isTrue(&wanted->items[1]) ? 1 : 0);
    }
    const double flops =
        2 * passes * elementsIn(isTransposed ? input : output) * elementsIn(std::span(weight).subspan(1));
    const DType dtype = image->tensor.value().dtype;
    return {fmt::format("{} by {} {}", crossed(input), crossed(weight), nameOf(dtype)), flops, dtype};
}

int leftOperandOf(std::string_view matmul) {
    return matmul.find("add") != std::string_view::npos ? 1 : 0;
}

} // namespace

bool isCast(const Node& node) {
    return node.opName() == "convert_element_type" || node.opName() == "_to_copy";
}

bool isAttention(std::string_view op) {
    return op.find("attention") != std::string_view::npos;
}

bool isConvolution(std::string_view op) {
    return op.find("convolution") != std::string_view::npos;
}

bool isLibraryOp(const Node& node) {
    const std::string op = node.opName();
    return isMatmul(op) || isAttention(op) || isConvolution(op);
}

NodeId behindViewsAndCasts(const Graph& graph, NodeId id) {
    while ((graph.nodes[id].isView() || isCast(graph.nodes[id])) && !graph.nodes[id].inputs().empty()) {
        id = graph.nodes[id].inputs()[0];
    }
    return id;
}

const Node* operandOf(const Graph& graph, const Node& node, int position, std::string_view keyword) {
    const Term* term = findArgument(node.arguments, position, keyword);
    return term != nullptr && term->is(Term::Kind::Node) ? &graph.nodes[term->integer] : nullptr;
}

Sizes sizesOf(const Graph& graph, const Node* node) {
    Sizes sizes;
    for (size_t i = 0; node != nullptr && node->tensor && i < node->tensor->sizes.size(); ++i) {
        const auto size = evaluate(node->tensor->sizes[i], graph.hints);
        if (!size) {
            return {};
        }
        sizes.push_back(size->integer);
    }
    return sizes;
}

Arithmetic arithmeticOf(const Graph& graph, const Node& node) {
    const std::string op = node.opName();
    if (isMatmul(op)) {
        const Node* left = operandOf(graph, node, leftOperandOf(op));
        const Sizes right = sizesOf(graph, operandOf(graph, node, leftOperandOf(op) + 1));
        return left != nullptr && left->tensor ? ofMatmul(sizesOf(graph, left), right, left->tensor->dtype)
                                               : Arithmetic();
    }
    if (isAttention(op)) {
        return ofAttention(graph, node, op.ends_with("backward"));
    }
    return op.starts_with("convolution") ? ofConvolution(graph, node, op.ends_with("backward"))
                                         : Arithmetic();
}

Arithmetic arithmeticOf(const std::string& op, const std::string& inputSizes, const std::string& inputType) {
    static const std::map<std::string, DType> dtypes{{"c10::BFloat16", DType::BF16},
                                                     {"c10::Half", DType::F16},
                                                     {"float", DType::F32},
                                                     {"double", DType::F64}};
    std::vector<Sizes> inputs;
    for (const std::string_view list : split(inputSizes, ']')) {
        const std::string_view numbers = list.substr(list.find('[') + 1);
        Sizes& sizes = inputs.emplace_back();
        for (const std::string_view number : split(numbers, ',')) {
            sizes.push_back(parseInteger(trim(number)).value_or(0));
        }
    }
    const std::string name = replaceAll(op, "aten::", "");
    const size_t left = leftOperandOf(name);
    if (isMatmul(name) && dtypes.contains(inputType) && left + 2 < inputs.size()) {
        return ofMatmul(inputs[left], inputs[left + 1], dtypes.at(inputType));
    }
    return {inputSizes};
}

} // namespace fusebench
