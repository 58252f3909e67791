// Tunes the kernels of a request, costliest first, on one or more devices.
#pragma once

#include "core/batch/tune_options.h"

namespace fusebench {

/// Works on the native plans, unless the request's origin is Inductor, which runs the user's Python.
/// Devices of one model share the kernels; each other model tunes them all again. A native plan whose
/// kernels were all tuned is then run whole against the fp64 reference. A stop keeps the best so far.
TuneReport tuneKernels(const Request& request, const TuneOptions& options, const Job& job,
                       const TuneListener& listener = {});

/// The same, on devices that are at hand.
TuneReport tuneKernelsOn(const DevicePool& devicePool, const Request& request, const TuneOptions& options,
                         const Job& job, const TuneListener& listener = {});

/// One line on the kernel's latest trial of the config that SearchOptions::config asked for.
std::string describeTrialOf(const KernelReport& kernel, const Config& wish);

} // namespace fusebench
