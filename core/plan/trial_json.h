// Parts of trial.h as JSON, for the worker protocol and the database. Heavy: for .cpp files only.
// The database stores these field names, so renaming one needs a migration.
#pragma once

#include "core/plan/trial.h"
#include "core/support/json.h"

namespace fusebench {

inline void to_json(Json& json, const Config& config) {
    json = config.toString();
}

inline void from_json(const Json& json, Config& config) {
    config = Config::parse(json.get<std::string>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resources, registers, spillStoreBytes, spillLoadBytes, stackBytes,
                                   sharedBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, medianUs, lowUs, highUs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Change, before, after, difference, pairs, verdict)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finalist, config, timing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, name, elements, wrong, unbounded, firstWrong, largestError)

} // namespace fusebench
