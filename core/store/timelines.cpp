#include "core/store/timelines.h"

#include "core/support/json.h"

namespace fusebench {

// A span is a list and not an object, since there are many. The order is part of the stored format.
#define STORED_AS_LIST(Type, ...)                                                                            \
    inline void to_json(Json& json, const Type& it) {                                                        \
        json = std::tie(__VA_ARGS__);                                                                        \
    }                                                                                                        \
    inline void from_json(const Json& json, Type& it) {                                                      \
        std::apply(                                                                                          \
            [&, position = 0](auto&... fields) mutable { (json.at(position++).get_to(fields), ...); },       \
            std::tie(__VA_ARGS__));                                                                          \
    }
STORED_AS_LIST(DeviceSpan, it.when.startUs, it.when.timeUs, it.name, it.op, it.category, it.phase, it.stream,
               it.launch, it.graphCall, it.compileId, it.isReplayed, it.inputSizes, it.inputType, it.module,
               it.place.file, it.place.line)
STORED_AS_LIST(HostSpan, it.when.startUs, it.when.timeUs, it.cause, it.name, it.compileId, it.place.file,
               it.place.line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timeline, deviceModel, rank, multiprocessors, bounds, steps, spanUs, work,
                                   host, idle)

Attachment asAttachment(const Timeline& timeline, const std::string& file) {
    return {"timeline", file, dumpJson(timeline)};
}

std::vector<Timeline> loadTimelines(const Database& database, RowId model) {
    std::map<int, Timeline> byRank;
    for (const Attachment& attachment : listAttachments(database, model, "timeline")) {
        auto timeline = Json::parse(attachment.body).get<Timeline>();
        const int rank = timeline.rank.value_or(0);
        byRank[rank] = std::move(timeline);
    }
    std::vector<Timeline> timelines;
    for (auto& entry : byRank) {
        timelines.push_back(std::move(entry.second));
    }
    return timelines;
}

} // namespace fusebench
