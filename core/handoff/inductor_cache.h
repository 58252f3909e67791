// Writes winners into the .best_config files of Inductor's cache, and takes them out again.
#pragma once

#include "core/handoff/winners.h"
#include "core/tuning/python.h"

namespace fusebench {

/// $TORCHINDUCTOR_CACHE_DIR, or else where Inductor puts it.
Path defaultInductorCache();

struct CacheUpdate {
    std::vector<int> files; ///< For each winner, how many were written.
    /// Inductor takes some of them only with its coordinate descent on. It then runs none for these kernels.
    bool needsSettings = false;
    int graphsDropped = 0;
};

/// Keeps each file's first state in the cache's fusebench_backup folder. Cached graphs that hold the
/// old config of one of the kernels would ignore its file, so they are removed.
CacheUpdate updateInductorCache(const Path& cache, const std::vector<Winner>& winners, Python& python,
                                const Job& job);

/// Puts back the files that an earlier update wrote for these winners, if any, and leaves the others.
void withdrawFromInductorCache(const Path& cache, const std::vector<Winner>& winners, Python& python,
                               const Job& job);

/// Returns how many files it put back or removed. Throws InputError if there is no backup.
int restoreInductorCache(const Path& cache);

} // namespace fusebench
