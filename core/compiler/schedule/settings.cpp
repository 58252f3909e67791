#include "core/compiler/schedule/settings.h"

#include "core/support/containers.h"
#include "core/support/error.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {

Settings Settings::parse(const std::map<std::string, std::string>& entries) {
    Settings settings;
    const std::map<std::string, bool*> switches{{"inlining", &settings.inlining},
                                                {"fusion", &settings.fusion}};
    const std::map<std::string, std::int64_t*> limits{{"max_inline_ops", &settings.maxInlineOps},
                                                      {"max_fusion_ops", &settings.maxFusionOps},
                                                      {"max_fusion_distance", &settings.maxFusionDistance},
                                                      {"persistent_max_bytes", &settings.persistentMaxBytes},
                                                      {"split_min_elements", &settings.splitMinElements}};
    constexpr std::int64_t largest = 1 << 30;
    for (const auto& [key, text] : entries) {
        if (switches.contains(key)) {
            const bool on = contains(std::array{"on", "true", "True", "1"}, text);
            if (!on && !contains(std::array{"off", "false", "False", "0"}, text)) {
                throw InputError(fmt::format("the setting {} is on or off, not '{}'", key, text));
            }
            *switches.at(key) = on;
        } else if (limits.contains(key)) {
            const auto value = parseInteger(text);
            if (!value || *value < 0 || *value > largest) {
                throw InputError(
                    fmt::format("the setting {} is a number from 0 to {}, not '{}'", key, largest, text));
            }
            *limits.at(key) = *value;
        } else {
            std::string known = "fusion, inlining";
            for (const auto& limit : limits) {
                known += ", " + limit.first;
            }
            throw InputError(fmt::format("there is no setting '{}'; there are {}", key, known));
        }
    }
    return settings;
}

} // namespace fusebench
