// The configs that tuning chose for Inductor's kernels: what `apply` hands back and `verify` expects.
#pragma once

#include "core/catalog/catalog.h"
#include "core/cluster/device_pool.h"
#include "core/formats/inductor/kernel_module.h"
#include "core/protocol/messages.h"

namespace fusebench {

struct Winner {
    std::string key; ///< See Kernel::key().
    KernelModule module;
    std::vector<GraphRecord> graphs; ///< That launch it.
    Measured<Outcome> outcome;
    Config config; ///< The start, where nothing beat it.
    std::optional<Verification> verification;

    /// `verify` saw this very config lose beyond the noise, against what a fresh compile chooses.
    bool lostInModel() const;
    /// Why nothing shows that it helps the model, if so. Such a kernel is left to Inductor.
    std::string whyUnproven() const;
};

/// The GPUs that the winners are meant for: the lease's, or else those of this host, if any.
std::vector<DeviceInfo> targetGpus(const std::optional<DeviceLease>& lease);

/// Each kernel's latest, preferring one from the model of a target or, with no target, of the capture.
/// A search that was cut short does not displace a finished one of the same setup.
/// Unless `mayBeNone`, throws InputError if there is none.
std::vector<Winner> findWinners(const Database& database, const Request& request,
                                const std::vector<DeviceInfo>& targets, bool mayBeNone = false);

} // namespace fusebench
