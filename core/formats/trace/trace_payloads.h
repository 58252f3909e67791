// The few facts that we take out of a trace's free texts.
#pragma once

#include "core/formats/trace/torch_trace.h"

namespace fusebench {

/// A wrapper's first comment, "# AOT ID: ['3_backward']". Early versions have none.
struct WrapperLabel {
    std::string id; ///< Shared by a forward graph and its backward graph.
    Phase phase = Phase::Unknown;

    bool operator==(const WrapperLabel&) const = default;
};

WrapperLabel wrapperLabel(std::string_view wrapper);

/// From the comments of fx_graph_runnable. Empty if they do not say.
std::string torchVersionIn(std::string_view runnable);
std::string gpuIn(std::string_view runnable);

/// From aot_forward_graph_fw_metadata.
std::vector<int> donatedInputsIn(std::string_view metadata);

/// From the payload of dynamo_graph_break_reason, or one of a compilation's restart reasons.
TraceEvent parseGraphBreak(std::string_view text);

/// A parameter of a printed graph's `forward`.
struct TracePlaceholder {
    std::string name;
    std::string type;               ///< "f32[8, 4]", without strides and device. May be empty.
    std::optional<int> dynamoIndex; ///< The input of Dynamo's graph that it stands for, where noted.
};

std::vector<TracePlaceholder> placeholdersOf(std::string_view graph);

/// Finds which parameter or buffer each input of an AOT graph is. Dynamo names its own inputs after
/// where they come from, but in a form that cannot be read back, so it is told the sources too.
class InputSources {
public:
    /// Such as "L['self']._modules['ln']._parameters['weight']".
    void addSource(std::string_view source);
    void setDynamoGraph(std::string_view graph) { dynamoInputs_ = placeholdersOf(graph); }

    /// Empty unless the two graphs' inputs agree in number and type. They do not when DDP splits the
    /// graph, or when AOTAutograd lifts parameters itself, as it did before PyTorch 2.5.
    std::map<std::string, std::string> of(std::string_view forwardGraph) const;

private:
    std::map<std::string, std::string> paths_; ///< By Dynamo's name. Empty where two sources share one.
    std::vector<TracePlaceholder> dynamoInputs_;
};

} // namespace fusebench
