// Tuning from the window, with results that reach the open plan as they come.
#pragma once

#include "ui/state/workspace.h"

namespace fusebench {

bool canTune(Workspace& workspace);

/// By the workspace's choices; or just these kernels of the open plan. With the replay for a device, the
/// recorded trials come again instead, and nothing is measured or stored.
void tune(Workspace& workspace, const std::vector<int>& kernels = {});

/// Checks and times one config, beside the start and the best so far.
void measureConfig(Workspace& workspace, int kernel, const std::string& config);

} // namespace fusebench
