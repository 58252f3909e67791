// Finds what PyTorch wrote in users' files, folders and archives, by content. Nothing is stored, or executed.
#pragma once

#include "core/store/dumps.h"
#include "core/support/job.h"

namespace fusebench {

struct SourceModel {
    std::string name;
    /// Its folder has a torch_compile_debug, or the user named it. Otherwise it may be just where
    /// the trace or the cache of another model lies.
    bool isCertain = false;
    std::vector<Dump> dumps; ///< Those that tell most come first. Several may be of one compilation.
    std::vector<Attachment> attachments;
};

/// Throws InputError for a path that gives nothing. A broken file within a folder is skipped with a
/// warning, as long as the folder has a good one.
std::vector<SourceModel> readSources(const std::vector<Path>& paths,
                                     const std::optional<std::string>& modelName, const Job& job);

} // namespace fusebench
