#include "core/formats/profile/step_times.h"

#include "core/formats/files/limits.h"
#include "core/support/error.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace fusebench {

bool isStepTimes(std::string_view head) {
    return trim(head).starts_with('{') && head.find("\"fusebench_wall_us\"") != std::string_view::npos;
}

StepTimes readStepTimes(std::string_view text, const std::string& file) {
    checkJsonNesting(text, file);
    try {
        const Json json = Json::parse(text);
        StepTimes times{json.at("fusebench_wall_us"), json.at("device_model"),
                        json.at("rank").get<std::optional<int>>()};
        for (const Json& each : json.contains("optimizers") ? json.at("optimizers") : Json::array()) {
            times.optimizers.push_back({each.at("name"), each.at("parameter_bytes"), each.at("state_bytes")});
        }
        return times;
    } catch (const std::exception& error) {
        throw InputError(file, 0, std::string("these step times are malformed: ") + error.what());
    }
}

} // namespace fusebench
