// Finds and reads the graphs in users' files and folders. Nothing is stored, or executed.
#pragma once

#include "core/store/graphs.h"
#include "core/support/job.h"

namespace fusebench {

struct Source {
    GraphRecord record; ///< With no id and no run yet.
    Graph graph;
};

/// Throws InputError for a path that gives no graph. A broken file within a folder is skipped with
/// a warning, as long as the folder has a good one.
std::vector<Source> readSources(const std::vector<Path>& paths, const std::optional<std::string>& modelName,
                                const Job& job);

} // namespace fusebench
