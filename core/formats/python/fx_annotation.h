// What fx_graph_readable.py says about a node beside its op: the type, and the user's source line.
#pragma once

#include "core/graph/graph.h"

#include <string_view>

namespace fusebench {

/// Sets the node's tensor type or symbol from "bf16[8, s0]", "f32[8, 4][4, 1]cuda:0" or "Sym(s0)",
/// quoted or not. Other annotations, such as "torch.Tensor", leave the node as it is.
/// Throws InputError for a tensor type that is malformed.
void applyAnnotation(std::string_view annotation, Node& node);

/// Reads "File: model.py:97 in forward, code: x + r". Returns nothing for any other comment.
std::optional<SourceLine> parseSourceComment(std::string_view comment);

} // namespace fusebench
