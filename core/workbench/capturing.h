// Runs a user's command, and imports what PyTorch wrote.
#pragma once

#include "core/catalog/request.h"
#include "core/host/capture_process.h"
#include "core/import/import.h"
#include "core/store/graphs.h"

namespace fusebench {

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
