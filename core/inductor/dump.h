// The files that PyTorch wrote about one compilation of one graph, from whatever sources.
// Everything else about an imported graph is a function of its dump.
#pragma once

#include "core/formats/inductor/fusion_log.h"
#include "core/graph/graph.h"

#include <memory>

namespace fusebench {

enum class Part : std::uint8_t {
    Readable,
    Runnable,
    Transformed,
    IrBefore,
    IrAfter,
    Provenance,
    Wrapper,
    FusionLog,  ///< JSON; see encodeLog().
    TraceFacts, ///< JSON; see encodeFacts().
    Modules,
};

/// The database stores these names.
constexpr auto enumNames(Part) {
    return std::array{"readable",   "runnable", "transformed", "ir_pre_fusion", "ir_post_fusion",
                      "provenance", "wrapper",  "fusion_log",  "trace_facts",   "modules"};
}

/// A text that need not be in memory, since a long trace has more of them than would fit.
struct DumpText {
    std::string file;
    std::function<std::string()> load;

    static DumpText of(std::string file, std::string text);
};

struct Dump {
    std::map<Part, DumpText> parts;
    std::string name; ///< The debug folder's, if there is one.
    Phase phase = Phase::Unknown;
    std::optional<std::string> compileId;
    std::optional<int> rank;

    bool has(Part part) const { return parts.contains(part); }
    std::string text(Part part) const { return parts.at(part).load(); }
    const std::string& file(Part part) const { return parts.at(part).file; }
};

/// What only a trace tells.
struct TraceFacts {
    bool cacheHit = false;
    std::vector<int> donatedInputs;
    std::map<std::string, std::string> inputSources;
};

// The field names are part of the stored format.
std::string encodeLog(const FusionLog& log);
FusionLog decodeLog(std::string_view text);
std::string encodeFacts(const TraceFacts& facts);
TraceFacts decodeFacts(std::string_view text);

/// Inductor's own name for a graph, such as model__0_forward_1.0.
bool isGraphFolderName(std::string_view name);
/// From such a name, or an AOT id such as "0_forward".
Phase phaseInName(std::string_view name);

} // namespace fusebench
