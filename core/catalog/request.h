// What a command, or an action in the window, works on.
#pragma once

#include "core/plan/plan.h"
#include "core/support/files.h"

namespace fusebench {

/// How workers start on other hosts.
struct Launcher {
    std::vector<std::string> command;         ///< Such as srun with its flags. With none, nothing is queued.
    int workers = 1;                          ///< How often it is run, side by side.
    std::optional<std::string> workerProgram; ///< Where fusebench-worker is there.
};

struct Request {
    Path database;
    /// Imported if they are new. With none, the work is on what the run holds.
    std::vector<Path> paths;
    std::optional<std::string> modelName; ///< For the paths, in place of their folders' names.
    std::optional<std::string> run;       ///< By default, the latest.
    bool wantsNewRun = false;             ///< For an import, in place of `run`.

    // Each narrows the work to the names that it lists, which may have shell wildcards.
    std::vector<std::string> models;
    std::vector<std::string> graphs; ///< A phase, such as "backward", counts as a name.
    std::vector<std::string> kernels;
    std::optional<Origin> origin;

    PlanInputs inputs;
    Launcher launcher;
};

/// Throws InputError if the run's or the model's name is blank.
void checkNames(const Request& request);

/// True if there are no patterns. A name always matches itself, whatever characters it has.
bool matchesAny(const std::vector<std::string>& patterns, const std::string& name);

/// The pattern that matches this name and no other.
std::string literalPattern(const std::string& name);

/// Throws InputError: no `noun` matches the patterns, and these are the names that there are.
[[noreturn]] void throwNoMatch(std::string_view noun, const std::vector<std::string>& patterns,
                               const std::vector<std::string>& names);

} // namespace fusebench
