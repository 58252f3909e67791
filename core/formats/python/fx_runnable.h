// Reads fx_graph_runnable.py for what the readable file lacks: the inputs' strides, offsets and
// aliasing, the values of symbolic sizes, and the PyTorch version and GPU.
#pragma once

#include "core/graph/graph.h"

namespace fusebench {

struct RunnableInfo {
    std::string file;
    std::string torchVersion; ///< Empty if unknown.
    std::string gpu;          ///< Empty if unknown.
    Bindings hints;
    TorchSettings torch;
    /// The inputs as nodes, in the order of forward()'s parameters.
    std::vector<Node> inputs;
};

bool isRunnable(std::string_view text);

/// Throws InputError with `file` and the line.
RunnableInfo readRunnable(std::string_view text, const std::string& file);

/// Gives the graph's placeholders their layouts, and the graph its hints. Throws InputError, and
/// leaves the graph alone, if the two files do not describe the same inputs.
void applyRunnable(const RunnableInfo& info, Graph& graph);

} // namespace fusebench
