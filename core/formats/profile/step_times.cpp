#include "core/formats/profile/step_times.h"

#include "core/support/error.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace fusebench {

bool isStepTimes(std::string_view head) {
    return trim(head).starts_with('{') && head.find("\"fusebench_wall_us\"") != std::string_view::npos;
}

StepTimes readStepTimes(std::string_view text, const std::string& file) {
    try {
        const Json json = Json::parse(text);
        return {json.at("fusebench_wall_us"), json.at("device_model"),
                json.at("rank").get<std::optional<int>>()};
    } catch (const std::exception& error) {
        throw InputError(file, 0, std::string("these step times are malformed: ") + error.what());
    }
}

} // namespace fusebench
