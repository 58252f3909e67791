#include "core/formats/trace/trace_graphs.h"

#include "core/support/text.h"

#include <algorithm>
#include <utility>

namespace fusebench {
namespace {

bool isGivenGraph(std::string_view kind) {
    return kind == "aot_forward_graph" || kind == "aot_inference_graph" || kind == "aot_backward_graph";
}

bool isPostGradGraph(std::string_view kind) {
    return kind == "inductor_post_grad_graph" || kind == "after_post_grad_graph";
}

bool isCacheHit(std::string_view kind) {
    return kind == "fx_graph_cache_hit" || kind == "fx_graph_bundled_cache_hit";
}

bool isCacheVerdict(std::string_view kind) {
    return isCacheHit(kind) || kind == "fx_graph_cache_miss" || kind == "fx_graph_cache_bypass";
}

constexpr std::string_view provenanceKind = "inductor_provenance_tracking_node_mappings";

size_t bytesOf(const TraceGraph& graph) {
    constexpr size_t bytesPerSource = 160;
    return sizeof graph + graph.readable.capacity() + graph.runnable.capacity() +
           graph.transformed.capacity() + graph.wrapper.capacity() + graph.provenance.capacity() +
           graph.inputSources.size() * bytesPerSource;
}

/// Saved inputs keep their names in the backward graph.
std::map<std::string, std::string> savedSources(const TraceGraph& forward, std::string_view backward) {
    std::map<std::string, std::string> sources;
    for (const TracePlaceholder& input : placeholdersOf(backward)) {
        if (const auto found = forward.inputSources.find(input.name); found != forward.inputSources.end()) {
            sources.insert(*found);
        }
    }
    return sources;
}

} // namespace

TraceInterest TraceGraphs::interestIn(std::string_view kind) {
    if (isGivenGraph(kind) || isPostGradGraph(kind) || kind == provenanceKind ||
        kind == "dynamo_output_graph" || kind == "aot_forward_graph_fw_metadata" ||
        kind == "after_joint_graph" || kind == "fx_graph_runnable" || kind == "inductor_output_code" ||
        kind == "inductor_aot_wrapper_code" || kind == "inductor_aot_kernel_code") {
        return TraceInterest::Payload;
    }
    return isCacheVerdict(kind) || kind == "aot_joint_graph" ? TraceInterest::Header : TraceInterest::None;
}

void TraceGraphs::add(TraceRecord& record) {
    if (record.kind == "inductor_aot_wrapper_code") {
        addWrapper(record, "");
    } else if (record.kind == "inductor_aot_kernel_code") {
        if (output_ && !output_->wrapper.empty()) {
            output_->wrapper += "\n" + record.payload;
        }
    } else if (record.kind == "dynamo_output_graph") {
        closeOutput();
        if (std::exchange(attempt_, record.attempt) < record.attempt) {
            // Dynamo started over, so what it had got to never ran.
            given_.clear();
            finished_.clear();
        }
        sources_.setDynamoGraph(record.payload);
        sawJointGraph_ = false;
    } else if (record.kind == "aot_joint_graph") {
        sawJointGraph_ = true;
    } else if (record.kind == "aot_forward_graph_fw_metadata") {
        donated_ = donatedInputsIn(record.payload);
    } else if (isGivenGraph(record.kind)) {
        closeOutput();
        addGiven(record);
    } else if (record.kind == "after_joint_graph") {
        // An inference graph is logged before the joint passes, and a training graph after them.
        if (!given_.empty() && given_.back().graph.phase == Phase::Inference) {
            given_.back().graph.readable = std::move(record.payload);
        }
    } else {
        addOutput(record);
    }
}

void TraceGraphs::addGiven(TraceRecord& record) {
    TraceGraph graph{.line = record.line, .readable = std::move(record.payload)};
    if (record.kind == "aot_backward_graph") {
        graph.phase = Phase::Backward;
        graph.donatedInputs = std::exchange(donated_, {});
        if (!given_.empty() && given_.back().graph.phase != Phase::Backward) {
            given_.back().graph.phase = Phase::Forward;
            graph.inputSources = savedSources(given_.back().graph, graph.readable);
        }
    } else {
        // Early versions call an inference graph aot_forward_graph too.
        const bool trains = std::exchange(sawJointGraph_, false) && record.kind == "aot_forward_graph";
        graph.phase = trains ? Phase::Forward : Phase::Inference;
        graph.inputSources = sources_.of(graph.readable);
    }
    // When AOTAutograd's cache hits but Inductor's misses, the graphs are made and logged again.
    std::erase_if(given_, [&](const Given& each) {
        return finished_.empty() && each.graph.phase == graph.phase && each.graph.readable == graph.readable;
    });
    given_.push_back({std::move(graph)});
}

void TraceGraphs::addOutput(TraceRecord& record) {
    if (record.kind == "fx_graph_runnable") {
        startOutput(record).runnable = std::move(record.payload);
    } else if (isPostGradGraph(record.kind)) {
        (isMidGraph() ? *output_ : startOutput(record)).transformed = std::move(record.payload);
    } else if (output_ && record.kind == provenanceKind) {
        // A cache entry that has none logs "None".
        output_->provenance = trim(record.payload).starts_with('{') ? std::move(record.payload) : "";
    } else if (output_ && isCacheVerdict(record.kind) && !std::exchange(outputHasVerdict_, true)) {
        output_->cacheHit = isCacheHit(record.kind);
    }
}

void TraceGraphs::addWrapper(TraceRecord& record, std::string fileName) {
    // Autotuning of subgraphs and the first pass of a C++ wrapper log code too. The last is the graph's.
    const bool replaces = output_ && !outputHasVerdict_ && !output_->transformed.empty() &&
                          wrapperLabel(output_->wrapper) == wrapperLabel(record.payload);
    TraceGraph& graph = isMidGraph() || replaces ? *output_ : startOutput(record);
    graph.wrapper = std::move(record.payload);
    graph.wrapperFileName = std::move(fileName);
}

TraceGraph& TraceGraphs::startOutput(const TraceRecord& record) {
    closeOutput();
    outputHasVerdict_ = false;
    return output_.emplace(TraceGraph{.line = record.line});
}

/// The latest that fits, since backward graphs run in the reverse order of their forward graphs.
std::optional<size_t> TraceGraphs::findGiven(const WrapperLabel& label) const {
    const auto latest = [&](const auto& fits) -> std::optional<size_t> {
        const auto found = std::find_if(given_.rbegin(), given_.rend(), fits);
        return found == given_.rend() ? std::nullopt : std::optional<size_t>(given_.rend() - found - 1);
    };
    const auto forward = latest([](const Given& each) { return each.graph.phase != Phase::Backward; });
    if (label.phase != Phase::Backward && (forward || label.phase != Phase::Unknown)) {
        return forward;
    }
    // A cached wrapper bears the id of the run that made it, so the id may fit none.
    const auto sibling =
        latest([&](const Given& each) { return !label.id.empty() && each.aotId == label.id; });
    return sibling ? sibling : latest([](const Given& each) { return each.graph.phase == Phase::Backward; });
}

void TraceGraphs::closeOutput() {
    if (!output_) {
        return;
    }
    TraceGraph& graph = finished_.emplace_back(std::move(*output_));
    output_.reset();
    const WrapperLabel label = wrapperLabel(graph.wrapper);
    graph.phase = label.phase;
    const std::optional<size_t> index = findGiven(label);
    if (!index) {
        return;
    }
    TraceGraph& given = given_[*index].graph;
    graph.phase = given.phase;
    graph.line = given.line;
    graph.readable = std::move(given.readable);
    graph.donatedInputs = std::move(given.donatedInputs);
    graph.inputSources = std::move(given.inputSources);
    const auto next = given_.erase(given_.begin() + static_cast<std::ptrdiff_t>(*index));
    if (graph.phase == Phase::Forward && next != given_.end() && next->graph.phase == Phase::Backward) {
        next->aotId = label.id;
    }
}

bool TraceGraphs::awaitsBackward() const {
    return std::any_of(given_.begin(), given_.end(),
                       [](const Given& each) { return each.graph.phase == Phase::Backward; });
}

size_t TraceGraphs::heldBytes() const {
    size_t bytes = sizeof *this + (output_ ? bytesOf(*output_) : 0);
    for (const Given& each : given_) {
        bytes += bytesOf(each.graph);
    }
    for (const TraceGraph& each : finished_) {
        bytes += bytesOf(each);
    }
    return bytes;
}

void TraceGraphs::endFrame() {
    closeOutput();
    sources_ = {};
}

std::vector<TraceGraph> TraceGraphs::take(bool all) {
    if (all) {
        closeOutput();
        for (Given& each : std::exchange(given_, {})) {
            finished_.push_back(std::move(each.graph));
        }
    }
    std::stable_sort(finished_.begin(), finished_.end(),
                     [](const TraceGraph& a, const TraceGraph& b) { return a.line < b.line; });
    return std::exchange(finished_, {});
}

} // namespace fusebench
