// What was measured, and what compilers reported. Kernels are known here by Kernel::key().
#pragma once

#include "core/plan/trial.h"
#include "core/store/database.h"

namespace fusebench {

/// A result, with the conditions under which it was measured.
template <class Result> struct Measured {
    Setup setup;
    Result result;
};

/// Which results to list. They come oldest first.
struct ResultFilter {
    std::string identity;
    std::optional<RowId> run;
    std::optional<Setup> setup;
    // Of trials only.
    std::optional<Config> config;
    std::optional<int> latest; ///< At most so many.
};

/// Notes that the run used the trial. One without an id is stored first. Returns the id.
RowId saveTrial(Database& database, RowId run, const std::string& identity, const Setup& setup,
                const Trial& trial);
std::vector<Measured<Trial>> listTrials(const Database& database, const ResultFilter& filter);
void forEachTrial(const Database& database, const ResultFilter& filter,
                  const std::function<void(const Measured<Trial>&)>& visit);
std::int64_t countTrials(const Database& database, RowId run, const std::string& identity);

/// Does nothing if it is the kernel's latest outcome in the run already.
void saveOutcome(Database& database, RowId run, const std::string& identity, const Setup& setup,
                 const Outcome& outcome);
std::vector<Measured<Outcome>> listOutcomes(const Database& database, const ResultFilter& filter);

KnownResults knownResults(const Database& database, const std::string& identity, const Setup& setup);

void saveVerification(Database& database, RowId run, const std::string& identity, const Verification& seen);
std::optional<Verification> latestVerification(const Database& database, RowId run,
                                               const std::string& identity);

/// A kernel compiled for an architecture, with no device.
struct Build {
    std::string arch;
    std::string compiler;
    std::string generator;
    Config config;
    Resources resources;
    std::string ptx;           ///< Left out by latestBuild().
    bool isExperiment = false; ///< With a config of the user's, which the kernel does not run with.
};

void saveBuild(Database& database, const std::string& identity, const Build& build);
std::optional<Build> latestBuild(const Database& database, const std::string& identity,
                                 bool orExperiment = false);
/// Experiments included.
std::string latestPtx(const Database& database, const std::string& identity);

void saveCopyRate(Database& database, const CopyRate& rate);
/// That of the card or, failing that, of another of its model.
std::optional<CopyRate> latestCopyRate(const Database& database, const std::string& deviceModel,
                                       const std::string& deviceUuid);

void saveExecution(Database& database, RowId plan, const Measured<Execution>& execution);
std::vector<Measured<Execution>> listExecutions(const Database& database, RowId plan);

std::int64_t countTrials(const Database& database, RowId run);

} // namespace fusebench
