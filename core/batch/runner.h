// Runs whole native plans, with the best configs that are known for the device.
#pragma once

#include "core/batch/batch.h"
#include "core/tuning/bench.h"

namespace fusebench {

struct RunOptions {
    std::string device = "auto";
    CachePolicy cache = CachePolicy::Cold;
    /// Safetensors, keyed by placeholder name. Without them, the plan runs on seeded data, is checked
    /// against the fp64 reference, and is timed.
    std::optional<Path> inputs;
    std::optional<Path> outputs;
    std::uint64_t seed = 0;
};

/// Checks and times a stored subject's whole plan, unless that has been done with the same configs
/// and `again` is false.
Measured<Execution> checkWholePlan(Database& database, const Subject& subject, Bench& bench,
                                   const Setup& setup, bool again, const Job& job);

/// The latest winner under this setup or, failing that, under another cache policy or timer. An empty
/// toolchain stands for any.
std::optional<Config> knownWinner(const Database& database, const std::string& identity, const Setup& setup);

/// As Execution::configs has them.
std::string describeConfigs(const Plan& plan, const std::vector<Config>& configs);

/// What is wrong with the outputs, if anything is.
std::optional<std::string> complaintAbout(const Subject& subject, const Execution& execution);

Measured<Execution> runOne(const Batch& batch, const Subject& subject, Bench& bench,
                           const RunOptions& options, const Job& job);

} // namespace fusebench
