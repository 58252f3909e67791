// The one way to start a process. No shell is involved, so arguments stay text.
#pragma once

#include "core/support/files.h"

#include <array>
#include <map>
#include <optional>
#include <string>
#include <sys/types.h>
#include <vector>

namespace fusebench {

struct Spawn {
    /// With a group or a session of its own, it does not get the terminal's Ctrl-C.
    enum class Group : std::uint8_t { Ours, Own, OwnSession };

    std::vector<std::string> command;             ///< The program is looked up in PATH.
    std::array<int, 3> streams{-1, -1, -1};       ///< Its descriptors 0, 1 and 2. For -1 it gets ours.
    std::map<std::string, std::string> variables; ///< Added to our environment.
    std::optional<Path> workingFolder;
    Group group = Group::Ours;
    std::vector<int> heededSignals; ///< Even if we ignore them.
    bool endsWithThisThread = false;
};

/// Throws WorkError if the program cannot be started.
pid_t spawn(const Spawn& program);

// A status is as a shell gives it: the exit status, or 128 plus the signal.

/// Nothing while it runs. The child is left unreaped, so that its id cannot pass to another process yet.
std::optional<int> statusOf(pid_t child, double secondsToWait = 0);

/// Waits for its end, and returns its status.
int reap(pid_t child);

/// "exit status 1" or "Segmentation fault"
std::string describeStatus(int status);

/// By a signal that a program does not bring on itself.
bool wasKilled(int status);

} // namespace fusebench
