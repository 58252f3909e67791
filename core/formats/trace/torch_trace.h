// The logs that TORCH_TRACE writes, sorted into compilations. The Python texts in them stay texts.
#pragma once

#include "core/formats/files/input_file.h"
#include "core/formats/trace/torch_settings.h"
#include "core/graph/graph.h"
#include "core/support/job.h"

#include <map>
#include <vector>

namespace fusebench {

/// One graph that Inductor compiled or found in its cache. What the log lacks is empty: a backward
/// graph that never ran has only `readable`, and a cache hit may have only `wrapper`.
struct TraceGraph {
    Phase phase = Phase::Unknown;
    std::int64_t line = 0;       ///< Of its first record.
    std::string readable;        ///< The graph that Inductor was given, as in fx_graph_readable.py.
    std::string runnable;        ///< As in fx_graph_runnable.py.
    std::string transformed;     ///< After the post-grad passes, as in fx_graph_transformed.py.
    std::string wrapper;         ///< As in output_code.py.
    std::string wrapperFileName; ///< The wrapper's path in Inductor's cache.
    std::string provenance;      ///< The node mappings, as JSON.
    bool cacheHit = false;
    /// Of a backward graph: the positions of the inputs whose memory it may reuse.
    std::vector<int> donatedInputs;
    /// From a placeholder such as "primals_3" to a parameter or buffer such as "blocks.0.ln1.weight".
    std::map<std::string, std::string> inputSources;
};

struct TraceEvent {
    enum class Kind : std::uint8_t { GraphBreak, Recompile };

    Kind kind = Kind::GraphBreak;
    std::string reason; ///< Dynamo's words, on one line.
    std::string detail; ///< All that it logged, with explanation, hints and stack.
    std::string file;   ///< The user's code, where known.
    int line = 0;
    std::string code;

    bool operator==(const TraceEvent&) const = default;
};

constexpr auto enumNames(TraceEvent::Kind) {
    return std::array{"graph_break", "recompile"};
}

/// How long the user waited for one stage of a compilation.
struct CompileTime {
    enum class Stage : std::uint8_t { Frame, Backward, Autotuning };

    Stage stage = Stage::Frame;
    std::optional<double> timeUs;
    std::string function; ///< These three are known of a frame.
    std::string file;
    int line = 0;
};

constexpr auto enumNames(CompileTime::Stage) {
    return std::array{"frame", "backward", "autotuning"};
}

struct TraceCompilation {
    /// "0/1" for frame 0's second compilation, whichever attempt it took; "!2/0/1" under compiled
    /// autograd. Empty outside Dynamo.
    std::string compileId;
    std::optional<int> rank;
    std::vector<TraceGraph> graphs;
    std::vector<TraceEvent> events;
    std::string torchVersion; ///< Empty where the log does not say.
    std::string gpu;          ///< Likewise.
    std::vector<CompileTime> times;
    NamedSettings settings; ///< Those that differ from the compilation's before.
    std::string failure;    ///< The error that ended it, on one line and masked.
};

bool isTorchTrace(std::string_view decodedHead);

/// Streams the log, and hands over each compilation. To bound memory, a
/// compile id may come more than once, with other graphs each time. Only if very many backward
/// graphs wait to be compiled does one come in two parts, first `readable` and later the rest.
/// A log that is cut off or edited gives its complete records and a warning.
/// Throws Stopped when the job is stopped.
void readTorchTrace(InputFile& file, const std::function<void(TraceCompilation&&)>& take, const Job& job);

} // namespace fusebench
