// Which backward graph belongs to a forward one, and how they connect. AOTAutograd's convention is that the
// forward returns the user's outputs and then what it saves, and that the backward takes what was saved and
// then a gradient for some of those outputs.
#pragma once

#include "core/compiler/passes/program.h"

namespace fusebench {

struct Pairing {
    int userOutputs = 0;
    /// For each tensor that the backward takes, the forward's output that it is, or is the gradient of.
    std::vector<int> sources;
};

/// The program's placeholders that are tensors, in order.
std::vector<ValueId> placeholderTensors(const Program& program);

/// Nothing if their types do not fit, or leave open which outputs have gradients, or if a view would lose its
/// gradient.
std::optional<Pairing> pairGraphs(const Program& forward, const Program& backward);

} // namespace fusebench
