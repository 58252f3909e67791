// What one compiler made of a graph. Everything after the plan (tuner, store, window, export) is
// written once and serves every origin.
//
// The ids link up as: source line <-> FX node (by name) <-> call <-> kernel, and call <-> buffer.
#pragma once

#include "core/graph/view.h"
#include "core/plan/config.h"

#include <array>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace fusebench {

enum class Origin : std::uint8_t { Native, Inductor };

constexpr auto enumNames(Origin) {
    return std::array{"native", "inductor"};
}

/// A position in Plan::buffers.
using BufferId = int;

/// A block of memory. It is live from its first call through its last.
struct Buffer {
    enum class Role : std::uint8_t { Input, Intermediate, Output };

    std::string name; ///< Of the FX node that first fills it.
    Role role = Role::Intermediate;
    std::optional<int64_t> bytes; ///< Unknown if the file gave no type for a library call's result.
    int firstCall = 0;
    int lastCall = -1;
};

constexpr auto enumNames(Buffer::Role) {
    return std::array{"input", "intermediate", "output"};
}

/// Its source is generated when it is needed.
struct NativeCode {};

struct TritonCode {
    std::string source;
    std::string path;                   ///< In Inductor's cache.
    std::optional<Config> chosenConfig; ///< By Inductor.
    std::string variant;                ///< A hash of what else shapes its binary, such as its size hints.
};

/// Inductor's C++, or with no source, a kernel that the files only name.
struct ForeignCode {
    std::string source;
    std::string path;
};

/// A generated kernel. Several calls may launch the same one.
struct Kernel {
    std::string name;
    std::string kind;     ///< Such as "pointwise", "persistent_reduction", "foreach" or "template".
    std::string identity; ///< A hash that survives renumbering.
    std::string shape;    ///< The loops in words, such as "16384 rows of 4096".
    int launchesPerCall = 1;
    /// Each element that it reads or writes, once. Of its largest call, if they differ.
    std::optional<int64_t> bytesMoved;

    std::variant<NativeCode, TritonCode, ForeignCode> code;

    /// Null for another kind.
    const TritonCode* triton() const { return std::get_if<TritonCode>(&code); }
    std::optional<Config> chosenConfig() const {
        return triton() != nullptr ? triton()->chosenConfig : std::nullopt;
    }
    /// Inductor's source, path and config, as far as there are any.
    TritonCode imported() const;
    /// What its trials and outcomes belong to.
    std::string key() const { return triton() != nullptr ? identity + "-" + triton()->variant : identity; }
};

/// What one call reads from, or writes to, one buffer.
struct Transfer {
    BufferId buffer = 0;
    bool isWrite = false;
    std::optional<int64_t> bytes;
    std::string name;  ///< What the buffer is called at that time.
    std::string index; ///< Where known: "1024*d0 + d1 over {d0: 8, d1: 1024}".
};

struct Call {
    std::string name;          ///< The kernel's name, or the op of a library call.
    std::optional<int> kernel; ///< A position in Plan::kernels. Empty for a library call.
    /// The FX nodes that it runs, in graph order. A node that is recomputed appears in several calls.
    std::vector<std::string> nodes;
    std::vector<BufferId> reads;
    std::vector<BufferId> writes;
    std::string note; ///< For a native plan's library call that cannot be run: why.
    std::vector<Transfer> transfers;
    /// Of a native plan: the ops that it really runs. After a rewrite they are not those of `nodes`.
    std::vector<std::string> ops;

    /// Unknown if that of any transfer is.
    std::optional<int64_t> bytesMoved() const;
};

/// One of Inductor's scheduler nodes, before fusion. Its decisions name these, and not FX nodes.
struct SchedulerNode {
    std::string name; ///< "op3"
    std::optional<int> call;
    int group = 0; ///< Equal for nodes that were fused. One C++ function runs several groups in turn.
    std::vector<std::string> origins; ///< The FX nodes that it came from, which it need not all run.
};

/// One call's time, where a choice depends on it.
struct Cost {
    double timeUs = 0;
    std::optional<int64_t> spillBytes;
    std::string config;  ///< With which it took that time.
    std::string failure; ///< If set, it could not be timed.

    bool operator==(const Cost&) const = default;
};

/// Two calls against the one that would replace them.
struct Contest {
    std::array<std::string, 3> names; ///< The first, the second and the fused.
    std::array<Cost, 3> costs;
    std::string measuredOn; ///< Empty for an estimate.
};

/// One choice that a compiler made. Refusals are kept like acceptances.
struct Decision {
    enum class Kind : std::uint8_t { Fuse, Reinplace, Reuse, LoopOrder, Template, Rewrite };
    enum class Verdict : std::uint8_t { Accepted, Refused };
    enum class Class : std::uint8_t { Illegal, Heuristic, Measured, Forced };

    Kind kind = Kind::Fuse;
    std::string first; ///< FX nodes or buffers by name, or scheduler nodes such as "op1_op2".
    std::string second;
    Verdict verdict = Verdict::Refused;
    Class basis = Class::Heuristic;
    std::string rule; ///< A short, stable name for what decided.
    std::string reason;
    std::optional<int64_t> bytesSaved; ///< Estimated: the traffic that accepting saves, or would save.
    int round = 0;                     ///< 0 for inlining; fusion rounds count from 1.
    bool overturned = false;           ///< A refusal whose two parties were fused later.
    bool derived = false;              ///< Worked out from what the compiler made, and not told by it.
    std::string logged;                ///< Inductor's own words, with which `reason` begins.
    std::string setting;               ///< What governs the rule, if anything does.
    std::optional<int> firstCall;      ///< Where the parties ended up.
    std::optional<int> secondCall;
    std::optional<Contest> contest;

    /// Our own choice of a template is also that of fusing a matmul with its epilogue.
    bool isAboutFusing() const { return kind == Kind::Fuse || (kind == Kind::Template && !derived); }
};

constexpr auto enumNames(Decision::Kind) {
    return std::array{"fuse", "reinplace", "reuse", "loop_order", "template", "rewrite"};
}
constexpr auto enumNames(Decision::Verdict) {
    return std::array{"accepted", "refused"};
}
constexpr auto enumNames(Decision::Class) {
    return std::array{"illegal", "heuristic", "measured", "forced"};
}

using NodePair = std::pair<std::string, std::string>;

/// What a native plan is compiled from, beside the graph. Compiling again gives the same plan.
struct PlanInputs {
    std::map<std::string, int64_t> bindings;
    std::map<std::string, std::string> settings;
    /// Pairs of FX nodes that must share a kernel, and pairs that must not.
    std::vector<NodePair> fuse;
    std::vector<NodePair> split;
    /// What was measured of the calls that a choice depends on, by their identity.
    std::map<std::string, Cost> costs;
    std::string measuredOn; ///< The setup of those, in words.

    bool hasOverrides() const { return !fuse.empty() || !split.empty(); }
    /// "fusion=off s77=384 split=add,mul"
    std::string toString() const;
    bool operator==(const PlanInputs&) const = default;
};

/// What is known about an imported plan as a whole.
struct PlanFacts {
    bool callsKnown = true; ///< False if the files tell of decisions or kernels, but not of what runs.
    bool isStraight = true; ///< False if it branches or loops, so that not all its calls run, or run once.
    std::optional<int> graphId; ///< Inductor's own count of the graphs in a process.
    std::optional<int> nodesBeforeFusion;
    std::optional<int> nodesAfterFusion;
    /// Each says what the files lack, and which setting would have given it.
    std::vector<std::string> gaps;
};

struct Plan {
    Origin origin = Origin::Native;
    PlanInputs inputs;
    std::vector<Buffer> buffers;
    std::vector<Kernel> kernels;
    std::vector<Call> calls;
    std::vector<Decision> decisions;
    std::vector<SchedulerNode> schedulerNodes;
    PlanFacts facts;

    int kernelLaunches() const;
    int libraryCalls() const;
    /// How many calls run the kernel.
    int callsOf(int kernel) const;
    /// The call that stores the FX node or, failing that, the first that runs it.
    std::optional<int> callOfNode(const std::string& node) const;
};

} // namespace fusebench
