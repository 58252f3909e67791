// Which side the backend kept, for each distinct region of a graph.
#pragma once

#include "core/plan/plan.h"
#include "core/store/database.h"

namespace fusebench {

struct RegionRecord {
    std::string region; ///< Its key, which is also the name of its own graph.
    std::string nodes;  ///< Of its first repeat.
    std::string module; ///< That most of those come from.
    int repeats = 0;
    std::optional<double> inductorUs;
    std::optional<double> nativeUs;
    Origin kept = Origin::Inductor;
    std::string reason;
    bool isFinal = false; ///< If not, a later process goes on with it.
    std::string deviceModel;
};

void saveRegion(Database& database, RowId graph, const RegionRecord& record);

/// The costliest first.
std::vector<RegionRecord> listRegions(const Database& database, RowId graph);

/// The latest record of any graph that has the region, preferring one that is final, and then one with times.
std::optional<RegionRecord> findRegion(const Database& database, const std::string& region);

} // namespace fusebench
