// The .best_config files in which Inductor's autotuner keeps a kernel's winner.
#pragma once

#include "core/plan/config.h"

#include <optional>
#include <string>
#include <string_view>

namespace fusebench {

struct BestConfig {
    /// Block sizes in Inductor's field order, any other integer constants by name, then num_warps and
    /// num_stages.
    Config config;
    std::string configsHash; ///< Of the candidates. Inductor ignores a file whose hash differs.
    std::optional<bool> foundByCoordesc;
    std::optional<double> timeTakenMs; ///< How long tuning took, not how long the kernel runs.
    std::optional<std::string> tritonCacheHash;
};

/// Also true for one that is cut after num_warps, so that reading it can say what is wrong.
bool isBestConfig(std::string_view text);

/// Throws InputError naming `file` if the text is empty, cut or something else.
BestConfig readBestConfig(std::string_view text, const std::string& file);

/// With the config in place of that in `old`, marked as found by descent. It keeps the other entries of
/// `old`, its configs_hash among them, unless that is empty or cut.
std::string writeBestConfig(std::string_view old, const Config& config, const std::string& configsHash);

} // namespace fusebench
