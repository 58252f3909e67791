// The use cases that bring PyTorch's files in: import and capture.
#pragma once

#include "core/catalog/request.h"
#include "core/host/capture_process.h"
#include "core/store/graphs.h"

namespace fusebench {

struct ImportReport {
    std::vector<GraphRecord> graphs; ///< Those that the files told of.
    int changed = 0;                 ///< The graphs that were new or gained something, and models that did.
};

/// All of it is stored, or none.
ImportReport importPaths(const Request& request, const Job& job);

/// The same, but nothing is stored either if `check` throws. It sees the database with the import in it.
ImportReport importPaths(const Request& request, const Job& job,
                         const std::function<void(const Database&, const ImportReport&)>& check);

struct CaptureReport {
    int status = 0; ///< The command's.
    ImportReport imported;
};

/// Runs the command, and imports what it dumped however it ends. The dumps stay in `keep`, if given.
/// They make a new run, unless the request names one. The model is named after the script, unless the request
/// names it.
CaptureReport capture(Request request, const CaptureOptions& options, const std::optional<Path>& keep,
                      const std::optional<std::string>& device, const Job& job);

} // namespace fusebench
