#include "core/store/readings.h"

#include "core/store/sql.h"
#include "core/support/json.h"

namespace fusebench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StalledLine, line, text, share, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CounterReading, counters, sourceStalls, sassStalls)

void saveReading(Database& database, RowId graph, Origin origin, const CounterReading& reading) {
    execute(database, "INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", graph, origin,
            reading.subject, reading.kernelName, reading.config, reading.deviceModel, reading.cache,
            reading.source, reading.sass, dumpJson(reading));
}

std::vector<CounterReading> listReadings(const Database& database, RowId graph, Origin origin) {
    Statement rows(
        database,
        "SELECT figures, subject, kernel_name, config, device_model, cache, source, sass FROM readings "
        "WHERE graph_id = ? AND origin = ? ORDER BY rowid");
    rows.with(graph, origin);
    std::vector<CounterReading> readings;
    for (std::string figures; rows.next(figures);) {
        CounterReading& each = readings.emplace_back(Json::parse(figures).get<CounterReading>());
        rows.read(each.subject, each.kernelName, each.config, each.deviceModel, each.cache, each.source,
                  each.sass);
    }
    return readings;
}

} // namespace fusebench
