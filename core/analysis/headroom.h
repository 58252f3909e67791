// Whether tuning can still pay: measured times beside those that the card's copy rate allows.
#pragma once

#include "core/catalog/catalog.h"

namespace fusebench {

/// Each figure is unknown if one that it needs is.
struct KernelHeadroom {
    std::optional<double> bytesPerUs; ///< With the best config or, if it was not tuned, in the profile.
    std::optional<double> copyBytesPerUs;
    std::optional<double> share;   ///< Above 1 if caches served it, or it only reads.
    std::optional<double> floorUs; ///< Computed: its bytes at the copy rate.
};

KernelHeadroom headroomOf(const PlanReport& report, int kernel);

struct PlanHeadroom {
    std::optional<int64_t> floorBytes; ///< Each input read once, and each output written once.
    std::optional<CopyRate> copyRate;
    std::optional<double> floorUs;
    /// Over all launches, if every kernel was timed alike. Matmuls are left out, since memory does not bound
    /// them.
    std::optional<double> kernelsUs;
    std::optional<double> kernelsFloorUs;
};

PlanHeadroom headroomOf(const PlanReport& report);

/// "4.03 TB/s, 95% of the copy rate". Empty if the kernel has no time.
std::string describe(const KernelHeadroom& headroom);
/// One or two sentences. Empty without a copy rate.
std::string describe(const PlanHeadroom& headroom);

} // namespace fusebench
