#include "core/formats/inductor/best_config.h"

#include "core/formats/files/limits.h"
#include "core/support/containers.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

using namespace std::string_view_literals;

/// RBLOCK is what R0_BLOCK was called before 2.7.
constexpr std::array blockFields{"XBLOCK"sv,   "YBLOCK"sv,   "ZBLOCK"sv,  "Z0_BLOCK"sv, "RBLOCK"sv,
                                 "R0_BLOCK"sv, "R1_BLOCK"sv, "BLOCK_M"sv, "BLOCK_N"sv,  "BLOCK_K"sv};
constexpr std::array launchFields{"num_warps"sv, "num_stages"sv};

Config configOf(const Json& json) {
    Config config;
    const auto add = [&](std::string_view field) {
        if (const auto value = json.find(field); value != json.end() && value->is_number_integer()) {
            config = config.with(field, value->get<std::int64_t>());
        }
    };
    std::ranges::for_each(blockFields, add);
    for (const auto& entry : json.items()) {
        if (entry.key() != "time_taken_ms" && !contains(launchFields, entry.key())) {
            add(entry.key());
        }
    }
    std::ranges::for_each(launchFields, add);
    return config;
}

} // namespace

bool isBestConfig(std::string_view text) {
    const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
    text = trim(text);
    if (std::ssize(text) > limits::bestConfig.most || !text.starts_with('{') || !has("\"num_warps\"")) {
        return false;
    }
    // Triton's own cache has files with num_warps too, but they start with other keys than a config's.
    const std::string_view firstKey = trim(text.substr(1)).substr(0, text.find(':') - 1);
    const bool startsAsConfig =
        firstKey.find("BLOCK") != firstKey.npos || firstKey.starts_with("\"num_warps\"");
    return has("\"configs_hash\"") || (startsAsConfig && !text.ends_with('}'));
}

std::string writeBestConfig(std::string_view old, const Config& config, const std::string& configsHash) {
    checkJsonNesting(old);
    auto json = nlohmann::ordered_json::parse(old, nullptr, false);
    json = json.is_object() ? json : nlohmann::ordered_json::object();
    for (const auto& [field, value] : config.entries()) {
        json[field] = value;
    }
    json.emplace("configs_hash", configsHash);
    json["found_by_coordesc"] = true;
    json["triton_cache_hash"] = nullptr; // It named the old config's binary.
    return json.dump();
}

BestConfig readBestConfig(std::string_view text, const std::string& file) {
    if (trim(text).empty()) {
        throw InputError(file, 0, "the autotuner's result is empty");
    }
    limits::bestConfig.check(std::ssize(trim(text)), file);
    checkJsonNesting(text, file);
    const Json json = Json::parse(text, nullptr, false);
    if (json.is_discarded()) {
        throw InputError(file, 0, "the autotuner's result is cut off or is not valid JSON");
    }
    const auto has = [&](const char* key, bool (Json::*isKind)() const noexcept) {
        return json.contains(key) && (json[key].*isKind)();
    };
    if (!has("configs_hash", &Json::is_string) || !has("num_warps", &Json::is_number_integer)) {
        throw InputError(file, 0, "this is no .best_config: it needs num_warps and configs_hash");
    }
    for (const std::string_view field : blockFields) {
        if (json.contains(field) && !json[field].is_number_integer()) {
            throw InputError(file, 0, std::string(field) + " is not an integer");
        }
    }
    BestConfig best{configOf(json), json["configs_hash"].get<std::string>()};
    if (has("found_by_coordesc", &Json::is_boolean)) {
        best.foundByCoordesc = json["found_by_coordesc"].get<bool>();
    }
    if (has("time_taken_ms", &Json::is_number)) {
        best.timeTakenMs = json["time_taken_ms"].get<double>();
    }
    if (has("triton_cache_hash", &Json::is_string)) {
        best.tritonCacheHash = json["triton_cache_hash"].get<std::string>();
    }
    return best;
}

} // namespace fusebench
