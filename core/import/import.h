// Brings PyTorch's files into the database: find and read (sources.h), merge (merging.h), store (storing.h).
#pragma once

#include "core/catalog/catalog.h"

namespace fusebench {

struct ImportReport {
    std::vector<GraphRecord> graphs; ///< Those that the files told of.
    int changed = 0;                 ///< The graphs that were new or gained something, and models that did.
};

/// All of it is stored, or none: also if `check` throws, which sees the database with the import in it.
ImportReport importPaths(
    const Request& request, const Job& job,
    const std::function<void(const Database&, const ImportReport&)>& check = [](const auto&, const auto&) {});

} // namespace fusebench
