// Replaces symbolic sizes by integers, so that the compiler sees only numbers.
#pragma once

#include "core/graph/graph.h"

#include <set>

namespace fusebench {

/// 64 TiB: far beyond any device, yet small enough that sums of sizes cannot overflow.
constexpr int64_t maxTensorBytes = int64_t{1} << 46;

constexpr int maxRank = 256;

/// Throws SizeError if there are more dimensions than maxRank.
void checkRank(size_t rank);
/// Throws SizeError if it is past either limit.
void checkSize(const View& view);

/// Evaluates arithmetic over numbers and bound symbols, as Python and SymPy print it.
/// Returns nothing if the term is anything else or names an unbound symbol.
std::optional<Scalar> evaluate(const Term& term, const Bindings& bindings);

/// The symbols that the graph's types mention.
std::set<std::string> symbolsOf(const Graph& graph);

/// The graph with integer sizes and strides, and with numbers in place of arguments that name a
/// symbolic node. `bindings` override the graph's hints. Throws InputError for a symbol with no value.
Graph bindSizes(Graph graph, const Bindings& bindings);

/// Of the node's elements, whatever their strides. Nothing if it is no tensor, or a size is unknown or
/// absurd.
std::optional<int64_t> bytesOf(const Node& node, const Bindings& bindings);

/// The view of a type whose sizes are bound. Contiguous, if its strides are unknown.
View viewOf(const TensorType& type);

} // namespace fusebench
