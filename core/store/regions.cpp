#include "core/store/regions.h"

#include "core/store/sql.h"

namespace fusebench {
namespace {

template <class Value>
std::vector<RegionRecord> select(const Database& database, const std::string& which, const Value& value) {
    Statement rows(database,
                   "SELECT region, nodes, module, repeats, inductor_us, native_us, kept, reason, is_final, "
                   "device_model FROM regions " +
                       which);
    rows.with(value);
    std::vector<RegionRecord> records;
    for (RegionRecord r; rows.next(r.region, r.nodes, r.module, r.repeats, r.inductorUs, r.nativeUs, r.kept,
                                   r.reason, r.isFinal, r.deviceModel);) {
        records.push_back(r);
    }
    return records;
}

} // namespace

void saveRegion(Database& database, RowId graph, const RegionRecord& r) {
    execute(database, "INSERT OR REPLACE INTO regions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", graph,
            r.region, r.nodes, r.module, r.repeats, r.inductorUs, r.nativeUs, r.kept, r.reason, r.isFinal,
            r.deviceModel);
}

std::vector<RegionRecord> listRegions(const Database& database, RowId graph) {
    return select(database, "WHERE graph_id = ? ORDER BY inductor_us * repeats DESC, region", graph);
}

std::optional<RegionRecord> findRegion(const Database& database, const std::string& region) {
    const auto found = select(
        database, "WHERE region = ? ORDER BY is_final DESC, native_us ISNULL, rowid DESC LIMIT 1", region);
    return found.empty() ? std::nullopt : std::optional(found[0]);
}

} // namespace fusebench
