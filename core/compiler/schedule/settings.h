// The switches of the native compiler, as `--set KEY=VALUE` names them.
#pragma once

#include "core/graph/graph.h"

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace fusebench {

struct Settings {
    bool inlining = true;
    bool fusion = true;
    bool reinplace = true;
    bool reuse = true;
    bool loopOrder = true;
    bool mixedReductions = true;
    bool foreachKernels = true;
    bool reorder = true;
    bool templates = true;
    bool forceTemplate = false;
    bool tuneLibrary = false;
    bool dependentLaunch = false;
    bool sharedLaunch = false;
    bool normPrologue = false;
    bool benchmarkFusion = false;
    /// "rewrite" for all, or the names of patterns. Only a measurement can say that a sum beats the library.
    std::set<std::string> rewritesOff{"few_rows"};
    std::int64_t maxInlineOps = 100;
    std::int64_t maxFusionOps = 600;
    std::int64_t maxFusionRounds = 1 << 30;
    std::int64_t maxFusionDistance = 64;
    std::int64_t maxPeakIncrease = 2; ///< In percent.
    std::int64_t persistentMaxBytes = 512 << 10;
    std::int64_t splitMinElements = 1 << 18;
    TorchSettings torch;

    /// Throws InputError for an unknown key or a value that does not suit it. `torch` gives the defaults
    /// of its own keys.
    static Settings parse(const std::map<std::string, std::string>& entries, TorchSettings torch = {});
};

} // namespace fusebench
