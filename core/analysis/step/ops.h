// What the account needs to know of single ops.
#pragma once

#include "core/graph/graph.h"

namespace fusebench {

bool isCast(const Node& node);
/// For an op's name. Both take in the backward ops.
bool isAttention(std::string_view op);
bool isConvolution(std::string_view op);
/// A matmul, a convolution or fused attention.
bool isLibraryOp(const Node& node);

/// The node whose elements this one only looks at, or converts.
NodeId behindViewsAndCasts(const Graph& graph, NodeId id);

/// The node that an argument names. Null if it is none.
const Node* operandOf(const Graph& graph, const Node& node, int position, std::string_view keyword = {});

/// With the values that symbols had. Empty if one is unknown, or the node is null or no tensor.
Sizes sizesOf(const Graph& graph, const Node* node);

/// The size of a library call.
struct Arithmetic {
    std::string shape; ///< "8192×5632×2048 bf16" for a matmul's M, N and K.
    std::optional<double> flops;
    DType dtype = DType::F32;
    std::optional<double> bytes; ///< Of a matmul's two operands and its result.
};

/// Empty for other ops.
Arithmetic arithmeticOf(const Graph& graph, const Node& node);

/// The same from what a profile tells of an op; see DeviceSpan.
Arithmetic arithmeticOf(const std::string& op, const std::string& inputSizes, const std::string& inputType);

} // namespace fusebench
