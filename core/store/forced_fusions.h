// The fusions that `apply` asked of real Inductor, which `verify` checks.
#pragma once

#include "core/store/database.h"

#include <vector>

namespace fusebench {

struct ForcedFusion {
    RowId graph = 0;
    std::string model;
    std::string graphName;
    std::string first; ///< As the user named them.
    std::string second;
    std::string rule;   ///< By which Inductor refused them.
    std::string entry;  ///< JSON: how the module knows the pair.
    std::string status; ///< What `verify` saw: "fused", "not_fused" or "graph_not_run". Empty before.
};

void replaceForcedFusions(Database& database, RowId run, const std::vector<ForcedFusion>& fusions);
std::vector<ForcedFusion> listForcedFusions(const Database& database, RowId run);

} // namespace fusebench
