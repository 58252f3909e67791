// Both ends of runCaptured() on another host. The command's output comes back as it is printed, and its
// folder when it has ended.
#pragma once

#include "core/host/capture_process.h"

namespace fusebench {

/// With hooks of its own, the folder's files go there first. The command's input is empty. Returns nothing if
/// the connection ends too soon.
std::optional<int> captureOver(int socket, const CaptureOptions& options, const Path& folder, const Job& job);

/// If the connection ends, so does the command.
void serveCapture(int socket);

} // namespace fusebench
