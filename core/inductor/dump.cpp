#include "core/inductor/dump.h"

#include "core/support/json.h"

namespace fusebench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FusionLogNode, name, type, loopType, origins)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FusionBenchmark, firstBuffers, secondBuffers, speedup)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FusionLogEntry, round, first, second, fused, reason, benchmark)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FusionLog, debugFolder, nodes, nodesBefore, nodesAfter, complete, entries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TraceFacts, cacheHit, donatedInputs, inputSources)

DumpText DumpText::of(std::string file, std::string text) {
    return {std::move(file), [held = std::make_shared<const std::string>(std::move(text))] { return *held; }};
}

std::string encodeLog(const FusionLog& log) {
    return dumpJson(log);
}

FusionLog decodeLog(std::string_view text) {
    return Json::parse(text).get<FusionLog>();
}

std::string encodeFacts(const TraceFacts& facts) {
    return dumpJson(facts);
}

TraceFacts decodeFacts(std::string_view text) {
    return Json::parse(text).get<TraceFacts>();
}

bool isGraphFolderName(std::string_view name) {
    const size_t dot = name.rfind('.');
    return name.find("__") != std::string_view::npos && dot != std::string_view::npos && dot > 0 &&
           dot + 1 < name.size() && name.find_first_not_of("0123456789", dot + 1) == std::string_view::npos &&
           std::isdigit(static_cast<unsigned char>(name[dot - 1])) != 0;
}

Phase phaseInName(std::string_view name) {
    for (const Phase phase : {Phase::Inference, Phase::Forward, Phase::Backward}) {
        if (name.find("_" + nameOf(phase)) != std::string_view::npos) {
            return phase;
        }
    }
    return Phase::Unknown;
}

} // namespace fusebench
