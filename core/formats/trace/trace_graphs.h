// Puts the records of one compile id together into graphs.
#pragma once

#include "core/formats/trace/trace_payloads.h"
#include "core/formats/trace/trace_records.h"

namespace fusebench {

/// AOTAutograd logs a forward and a backward graph together. Inductor logs its work on each later,
/// without saying which it is on: the backward graph's turn comes when it first runs, if ever, and
/// under DDP one compile id has several pairs. So given graphs wait here for Inductor's output.
class TraceGraphs {
public:
    static TraceInterest interestIn(std::string_view kind);

    /// Both take the record's payload. The second is for inductor_output_code.
    void add(TraceRecord& record);
    void addWrapper(TraceRecord& record, std::string fileName);
    void addSource(std::string_view source) { sources_.addSource(source); }

    /// Dynamo's frame or a backward graph has been compiled to its end.
    void endFrame();
    /// Whether Inductor started on a graph and has not logged its code.
    bool isMidGraph() const { return output_ && output_->wrapper.empty() && output_->provenance.empty(); }
    bool awaitsBackward() const;
    size_t heldBytes() const;

    /// Hands over the graphs that can gain nothing more, and with `all` the others too.
    std::vector<TraceGraph> take(bool all);

private:
    struct Given {
        TraceGraph graph;
        std::string aotId; ///< Of a backward graph, once its forward graph's wrapper has told it.
    };

    void addGiven(TraceRecord& record);
    void addOutput(TraceRecord& record);
    TraceGraph& startOutput(const TraceRecord& record);
    void closeOutput();
    std::optional<size_t> findGiven(const WrapperLabel& label) const;

    int attempt_ = 0;
    InputSources sources_;
    bool sawJointGraph_ = false;
    std::vector<int> donated_;
    std::vector<Given> given_;
    std::optional<TraceGraph> output_;
    bool outputHasVerdict_ = false; ///< The cache's hit or miss, which follows the last wrapper.
    std::vector<TraceGraph> finished_;
};

} // namespace fusebench
