// One step of a profile, event by event: what the device ran, what the host did, and why the device stood
// idle.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fusebench {

/// What a kernel does. Where kernels overlap, the earlier member has the claim on the time.
enum class WorkCategory : std::uint8_t {
    Matmul,    ///< Library matmuls and convolutions, and Inductor's templates for them.
    Attention, ///< Library attention, and Inductor's flex attention templates.
    Generated, ///< Inductor's other kernels.
    Eager,     ///< Everything else: ATen's and users' own kernels, copies and fills.
    Communication,
};

constexpr auto enumNames(WorkCategory) {
    return std::array{"matmul", "attention", "generated", "eager", "communication"};
}

enum class StepPhase : std::uint8_t { Inference, Forward, Backward, Optimizer, Other };

constexpr auto enumNames(StepPhase) {
    return std::array{"inference", "forward", "backward", "optimizer", "other"};
}

/// Where the host does several of these at once, the earlier member has the claim.
enum class IdleCause : std::uint8_t {
    Recompile,
    DataLoading,
    Sync,
    GraphBreak,
    Launching,
    HostCode,      ///< A long stretch of Python that calls no op.
    KernelGaps,    ///< Between kernels that were queued in time.
    Communication, ///< Collectives that no computation hides.
    LateRank,      ///< The part of those that waits for another rank.
    Unexplained,   ///< A step is slower by the clock than in the profile.
};

constexpr auto enumNames(IdleCause) {
    return std::array{"recompile", "data_loading", "sync",          "graph_break", "launching",
                      "host_code", "kernel_gaps",  "communication", "late_rank",   "unexplained"};
}

/// Times count from the step's start.
struct Interval {
    double startUs = 0;
    double timeUs = 0;

    double endUs() const { return startUs + timeUs; }
};

/// A line of the user's program. The file is empty if it is unknown.
struct CodePlace {
    std::string file;
    int line = 0;

    auto operator<=>(const CodePlace&) const = default;
};

/// A kernel, copy or fill. In a profile of the CPU: an op or, with no name, a wrapper's time between ops.
struct DeviceSpan {
    Interval when;
    std::string name;
    std::string op; ///< As ProfiledKernel::op.
    WorkCategory category = WorkCategory::Eager;
    StepPhase phase = StepPhase::Other;
    int stream = 0;
    int launch = 0;          ///< Counts in the host's order. The kernels of one op share it.
    int graphCall = -1;      ///< Counts the calls of compiled graphs. Negative outside them.
    std::string compileId;   ///< Of that graph.
    bool isReplayed = false; ///< By a CUDA graph.
    std::string inputSizes;  ///< Of the op, as "[8, 4] [4, 2]", if the profile has shapes.
    std::string inputType;   ///< Of its first input, as "c10::BFloat16".
    std::string module;      ///< Of an eager op, if the profile has stacks.
    CodePlace place;         ///< Where the script was when it was launched.
};

/// What the host was doing. As an idle span, the device was waiting for that.
struct HostSpan {
    Interval when;
    IdleCause cause = IdleCause::Launching;
    std::string name;      ///< Such as "aten::item", or one of those below.
    std::string compileId; ///< Of the frame that a graph break ends.
    CodePlace place;

    // What was being launched.
    static constexpr const char* compiledGraphs = "compiled graphs";
    static constexpr const char* optimizer = "the optimizer";
    static constexpr const char* eagerOps = "eager ops";
};

struct Timeline {
    enum class Bounds : std::uint8_t {
        Marked,      ///< By the profiler.
        ByOptimizer, ///< From the end of one of its steps to that of the next.
        ByGraph,     ///< From one call of the rarest compiled graph to its next.
        Whole,       ///< The whole profile, with any number of steps in it.
    };

    std::string deviceModel; ///< "host" for a profile of the CPU.
    std::optional<int> rank;
    std::optional<int> multiprocessors;
    Bounds bounds = Bounds::Marked;
    int steps = 0; ///< This is their median by its span.
    double spanUs = 0;
    // Each is in order of time.
    std::vector<DeviceSpan> work;
    std::vector<HostSpan> host;
    std::vector<HostSpan> idle; ///< A sync that cost nothing has one of no length.

    bool isOfHost() const { return deviceModel == "host"; }
};

constexpr auto enumNames(Timeline::Bounds) {
    return std::array{"marked", "by_optimizer", "by_graph", "whole"};
}

} // namespace fusebench
