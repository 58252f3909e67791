// Child processes. No shell is involved, so arguments stay text.
#pragma once

#include "core/support/descriptor.h"

#include <string>
#include <sys/types.h>
#include <vector>

namespace fusebench {

/// A child whose standard input and output are one socket. It has its own process group, so
/// Ctrl-C in the terminal reaches only us, and we decide when it ends.
class ChildProcess {
public:
    /// With a `log`, its output and errors go there, and it answers on its standard input.
    /// Throws WorkError if the program cannot be started.
    explicit ChildProcess(const std::vector<std::string>& command, const Descriptor& log = Descriptor());
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    int socket() const { return socket_.get(); }

    /// Sends the child one end of a new connection, and returns the other. Closed if the child is gone.
    Descriptor connectAgain() const;

    /// Hangs up, gives the child a moment to clean up, then kills its group.
    /// Returns how it ended, such as "exit status 1" or "Segmentation fault".
    std::string stop();

private:
    Descriptor socket_;
    pid_t id_ = -1;
};

struct CommandResult {
    int status = 0;     ///< The exit status, or 128 plus the signal.
    std::string output; ///< Standard output.
    std::string errors; ///< Standard error.
};

/// Runs a program to its end. Throws WorkError if it cannot be started.
CommandResult runCommand(const std::vector<std::string>& command);

} // namespace fusebench
