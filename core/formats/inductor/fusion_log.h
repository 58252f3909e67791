// What TORCH_LOGS=fusion prints, picked out of whatever else the program wrote.
#pragma once

#include "core/formats/files/input_file.h"
#include "core/support/job.h"

#include <vector>

namespace fusebench {

/// A scheduler node before any fusion.
struct FusionLogNode {
    std::string name;                 ///< "op3"
    std::string type;                 ///< "SchedulerNode", "ExternKernelSchedulerNode"
    std::string loopType;             ///< "Pointwise", "Reduction". Empty where the log has none.
    std::vector<std::string> origins; ///< Nodes of the post-grad graph.

    bool operator==(const FusionLogNode&) const = default;
};

/// Inductor timed a pair fused and apart. It logs only the ratio.
struct FusionBenchmark {
    std::vector<std::string> firstBuffers;
    std::vector<std::string> secondBuffers;
    /// Time apart over time fused, so below 1 for a slowdown. Nothing if it is not a finite number.
    std::optional<double> speedup;

    bool operator==(const FusionBenchmark&) const = default;
};

/// One verdict on a pair. A pair that is refused may be refused again, or fused later.
struct FusionLogEntry {
    int round = 0; ///< From 1. The loop-reordering round counts as one more.
    /// As logged: "op1_op2". A benchmark's refusal names only buffers, so these are empty for it.
    std::string first;
    std::string second;
    bool fused = false;
    /// Inductor's words: what follows "cannot fuse A with B: ", or a benchmark's whole line. Empty
    /// for a fusion that was not benchmarked.
    std::string reason;
    std::optional<FusionBenchmark> benchmark;

    bool operator==(const FusionLogEntry&) const = default;
};

/// The scheduling of one graph.
struct FusionLog {
    std::string compileId; ///< "0/1", without the attempt, as in TraceCompilation. May be empty.
    std::optional<int> rank;
    std::int64_t line = 0;
    /// The name of the graph's debug folder, such as "model__0_forward_1.0", where the log gives it.
    std::string debugFolder;
    std::vector<FusionLogNode> nodes; ///< Empty for PyTorch 2.4, which does not list them.
    int nodesBefore = 0;              ///< 0 if the start is missing.
    int nodesAfter = 0;               ///< After the last fusion that the log has.
    bool complete = false;            ///< Neither its start nor its end is missing.
    std::vector<FusionLogEntry> entries;
};

/// Whether the text has a line of the fusion log. A file's head need not have one.
bool looksLikeFusionLog(std::string_view text);

/// In the order in which they start. Empty for a file without such lines. A log that is cut off
/// keeps its complete lines, with a warning. Throws Stopped when the job is stopped. A file can be read only
/// once, so `onLine` gets every line, for other logs that share it.
std::vector<FusionLog> readFusionLogs(
    InputFile& file, const Job& job,
    const std::function<void(std::string_view)>& onLine = [](std::string_view) {});

} // namespace fusebench
