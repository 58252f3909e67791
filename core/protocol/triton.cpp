#include "core/protocol/triton.h"

#include "core/protocol/ptxas_report.h"
#include "core/support/json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <span>

namespace fusebench {
namespace {

Json encodeArguments(const std::vector<TritonArgument>& arguments) {
    Json list = Json::array();
    for (const TritonArgument& argument : arguments) {
        Json& each = list.emplace_back(Json::object());
        if (const auto* place = std::get_if<Pointer>(&argument)) {
            each = {{"buffer", place->buffer}, {"offset", place->offsetBytes}};
        } else if (const auto* integer = std::get_if<int64_t>(&argument)) {
            each["number"] = *integer;
        } else if (const auto* real = std::get_if<double>(&argument)) {
            each["number"] = *real;
        }
    }
    return list;
}

Json encodeConfig(const Config& config) {
    Json entries = Json::array();
    for (const auto& [field, value] : config.entries()) {
        entries.push_back(Json::array({field, value}));
    }
    return entries;
}

template <class Read> auto readReply(const TritonReply& reply, const Read& read) {
    try {
        const Json json = Json::parse(reply.json);
        if (json.contains("error") && json.value("isExhausted", false)) {
            throw HostExhausted(json["error"].get<std::string>());
        }
        if (json.contains("error")) {
            throw WorkError(json["error"].get<std::string>());
        }
        return read(json);
    } catch (const Json::exception& error) {
        throw WorkError(std::string("Python's answer is malformed: ") + error.what());
    }
}

std::vector<Config> readConfigs(const Json& list) {
    std::vector<Config> configs;
    for (const Json& entries : list) {
        Config& config = configs.emplace_back();
        for (const Json& entry : entries) {
            config = config.with(entry.at(0).get<std::string>(), entry.at(1));
        }
    }
    return configs;
}

Argument readPointer(const Json& json) {
    const auto dtype = dtypeFromTriton(json.at("element").get<std::string>());
    if (!dtype) {
        throw WorkError("Fusebench cannot make data of the type " + json.at("element").get<std::string>());
    }
    const Json& recipe = json.at("recipe");
    return {.name = json.at("name"),
            .dtype = *dtype,
            .use = json.at("use"),
            .recipe = {recipe.at(0), recipe.at(1), recipe.at(2)},
            .isRead = json.at("isRead"),
            .isScratch = json.at("isScratch")};
}

void readLaunch(const Json& json, int firstTemporary, Routine& routine) {
    Launch launch{.entry = json.at("entry"),
                  .grid = json.at("grid"),
                  .threads = json.at("threads"),
                  .sharedBytes = json.at("sharedBytes"),
                  .isCooperative = json.at("isCooperative")};
    for (const Json& argument : json.at("arguments")) {
        if (argument.contains("bits")) {
            launch.arguments.emplace_back(ScalarBits{argument.at("bits")});
        } else {
            launch.arguments.emplace_back(Pointer{argument.at("buffer"), argument.at("offset")});
        }
    }
    // Even where there is no scratch memory, the binary takes a pointer for it.
    for (const int64_t bytes : json.at("scratchBytes")) {
        if (bytes > 0) {
            launch.arguments.emplace_back(Pointer{firstTemporary + count(routine.temporaryBytes)});
            routine.temporaryBytes.push_back(bytes);
        } else {
            launch.arguments.emplace_back(ScalarBits());
        }
    }
    if (product(launch.grid) == 0) {
        throw WorkError("with these sizes its grid is empty");
    }
    routine.launches = {launch};
}

} // namespace

std::string describeRequest(const std::string& source, const Target& target,
                            const std::vector<TritonArgument>& arguments) {
    return dumpJson({{"do", "describe"},
                     {"source", source},
                     {"arch", target.arch},
                     {"arguments", encodeArguments(arguments)}});
}

Routine tritonRoutine(const std::string& source, const Config& config, const Target& target,
                      const std::vector<TritonArgument>& arguments, int firstTemporary) {
    return {.modules = {TritonRequest{dumpJson({{"do", "build"},
                                                {"source", source},
                                                {"config", encodeConfig(config)},
                                                {"arch", target.arch},
                                                {"arguments", encodeArguments(arguments)},
                                                {"firstTemporary", firstTemporary}})}}};
}

Routine forListing(const Routine& routine) {
    Json request = Json::parse(routine.text());
    request["arguments"] = encodeArguments({});
    return {.modules = {TritonRequest{dumpJson(request)}}};
}

std::string locateRequest(const std::string& source, const std::string& path, const Config& config) {
    return dumpJson({{"do", "locate"}, {"source", source}, {"path", path}, {"config", encodeConfig(config)}});
}

TritonVersions readVersions(const TritonReply& reply) {
    return readReply(reply,
                     [](const Json& json) { return TritonVersions{json.at("torch"), json.at("triton")}; });
}

TritonDescription readDescription(const TritonReply& reply) {
    return readReply(reply, [](const Json& json) {
        TritonDescription description{json.at("whyFixed"), readConfigs(json.at("candidates")),
                                      readConfigs(json.at("widerCandidates"))};
        for (const Json& field : json.at("fields")) {
            // Inductor looks two steps away for this one, since one stage more often gains nothing.
            description.fields.push_back(
                {field.at("name"), field.at("is_stepped") ? Field::Scale::Stepped : Field::Scale::PowerOfTwo,
                 field.at("minimum"), field.at("maximum"), field.at("name") == "NUM_STAGES" ? 2 : 1});
        }
        for (const Json& parameter : json.at("parameters")) {
            description.pointers.push_back(
                parameter.contains("element") ? std::optional(readPointer(parameter)) : std::nullopt);
        }
        return description;
    });
}

TritonBuild readBuild(const Routine& asked, const TritonReply& reply) {
    return readReply(reply, [&](const Json& json) {
        TritonBuild build{{.modules = {reply.binary}}};
        if (const auto entries = readPtxasReport(json.at("ptxas").get<std::string>()); !entries.empty()) {
            build.resources = entries.begin()->second;
        }
        build.resources.sharedBytes =
            checkedAdd(build.resources.sharedBytes.value_or(0), json.at("sharedBytes").get<int64_t>());
        build.ptx = json.value("ptx", "");
        if (json.contains("launch")) {
            readLaunch(json["launch"], Json::parse(asked.text()).at("firstTemporary"), build.routine);
        }
        return build;
    });
}

std::vector<BestConfigPlace> readPlaces(const TritonReply& reply) {
    return readReply(reply, [](const Json& json) {
        std::vector<BestConfigPlace> places;
        for (const Json& place : json.at("places")) {
            places.push_back(
                {place.at("path"), place.at("module"), place.at("configsHash"), place.at("needsSettings")});
        }
        return places;
    });
}

std::string listRequest(std::string_view cubin, const std::string& ptx, const std::string& function) {
    const std::span bytes(reinterpret_cast<const std::uint8_t*>(cubin.data()), cubin.size());
    return dumpJson({{"do", "list"},
                     {"cubin", fmt::format("{:02x}", fmt::join(bytes, ""))},
                     {"ptx", ptx},
                     {"function", function}});
}

std::vector<Instruction> readInstructions(const TritonReply& reply) {
    return readReply(reply, [](const Json& json) {
        std::vector<Instruction> instructions;
        for (const Json& each : json.at("instructions")) {
            instructions.push_back({each.at(0), each.at(1), each.at(2)});
        }
        return instructions;
    });
}

TritonReply failureReply(const std::string& cause) {
    return {dumpJson({{"error", cause}})};
}

} // namespace fusebench
