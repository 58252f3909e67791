#include "core/compiler/schedule/settings.h"

#include "core/compiler/passes/patterns.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

bool parseSwitch(const std::string& key, const std::string& text) {
    const bool on = contains(std::array{"on", "true", "True", "1"}, text);
    if (!on && !contains(std::array{"off", "false", "False", "0"}, text)) {
        throw InputError(fmt::format("the setting {} is on or off, not '{}'", key, text));
    }
    return on;
}

std::int64_t parseLimit(const std::string& key, const std::string& text) {
    constexpr std::int64_t largest = 1 << 30;
    const auto value = parseInteger(text);
    if (!value || *value < 0 || *value > largest) {
        throw InputError(
            fmt::format("the setting {} is a number from 0 to {}, not '{}'", key, largest, text));
    }
    return *value;
}

} // namespace

Settings Settings::parse(const std::map<std::string, std::string>& entries, TorchSettings torch) {
    Settings settings{.torch = torch};
    const std::map<std::string, bool*> switches{{"inlining", &settings.inlining},
                                                {"fusion", &settings.fusion},
                                                {"fuse", &settings.fusion},
                                                {"reinplace", &settings.reinplace},
                                                {"reuse", &settings.reuse},
                                                {"loop_order", &settings.loopOrder},
                                                {"mixed_reductions", &settings.mixedReductions},
                                                {"foreach", &settings.foreachKernels},
                                                {"reorder", &settings.reorder},
                                                {"template", &settings.templates},
                                                {"force_template", &settings.forceTemplate},
                                                {"tune_library", &settings.tuneLibrary},
                                                {"dependent_launch", &settings.dependentLaunch},
                                                {"shared_launch", &settings.sharedLaunch},
                                                {"norm_prologue", &settings.normPrologue},
                                                {"benchmark_fusion", &settings.benchmarkFusion},
                                                {"deterministic", &settings.torch.isDeterministic},
                                                {"tf32", &settings.torch.allowsTf32},
                                                {"float8_saturation", &settings.torch.saturatesFloat8}};
    const std::map<std::string, std::int64_t*> limits{{"max_inline_ops", &settings.maxInlineOps},
                                                      {"max_fusion_ops", &settings.maxFusionOps},
                                                      {"max_fusion_rounds", &settings.maxFusionRounds},
                                                      {"max_fusion_distance", &settings.maxFusionDistance},
                                                      {"max_peak_increase", &settings.maxPeakIncrease},
                                                      {"persistent_max_bytes", &settings.persistentMaxBytes},
                                                      {"split_min_elements", &settings.splitMinElements}};
    std::vector<std::string> known{"rewrite"};
    std::ranges::transform(patterns(), std::back_inserter(known), &Pattern::name);
    for (const auto& [key, text] : entries) {
        if (switches.contains(key)) {
            *switches.at(key) = parseSwitch(key, text);
        } else if (limits.contains(key)) {
            *limits.at(key) = parseLimit(key, text);
        } else if (!contains(known, key)) {
            std::ranges::transform(switches, std::back_inserter(known),
                                   [](const auto& entry) { return entry.first; });
            std::ranges::transform(limits, std::back_inserter(known),
                                   [](const auto& entry) { return entry.first; });
            std::ranges::sort(known);
            throw InputError(fmt::format("there is no setting '{}'; there are {}", key, join(known, ", ")));
        } else if (parseSwitch(key, text)) {
            settings.rewritesOff.erase(key);
        } else {
            settings.rewritesOff.insert(key);
        }
    }
    return settings;
}

} // namespace fusebench
