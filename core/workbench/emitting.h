// The `emit` command.
#pragma once

#include "core/handoff/emit.h"

namespace fusebench {

/// Replaces an earlier package in the folder. Throws InputError if something else of those names is there.
EmitReport emitPackage(const Request& request, const EmitOptions& options, const Job& job);

} // namespace fusebench
