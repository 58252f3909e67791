// Child processes that we talk to, or wait for.
#pragma once

#include "core/support/descriptor.h"
#include "core/support/spawn.h"

#include <string>
#include <sys/types.h>
#include <vector>

namespace fusebench {

/// The two ends of a connection.
std::pair<Descriptor, Descriptor> makeSockets();

/// A scheduler such as Slurm may have given us only some of the host's cores.
int usableCores();

struct ChildOptions {
    int output = -1; ///< With one, the child answers on its standard input.
    int errors = -1; ///< Ours by default.
    /// Then Ctrl-C in the terminal reaches only us, and we decide when it ends.
    bool hasOwnGroup = true;
    double graceSeconds = 0.5; ///< From hanging up to killing it.
};

/// A child whose standard input and output are one socket.
class ChildProcess {
public:
    /// Throws WorkError if the program cannot be started.
    explicit ChildProcess(const std::vector<std::string>& command, const ChildOptions& options = {});
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    int socket() const { return socket_.get(); }
    pid_t id() const { return id_; }

    /// Sends the child one end of a new connection, and returns the other. Closed if the child is gone.
    Descriptor connectAgain() const;

    /// Hangs up, gives the child a moment to clean up, then kills it, with its group.
    /// Returns its status.
    int stop();

private:
    Descriptor socket_;
    pid_t id_ = -1;
    ChildOptions options_;
};

struct CommandResult {
    int status = 0;     ///< The exit status, or 128 plus the signal.
    std::string output; ///< Standard output.
    std::string errors; ///< Standard error.
};

/// Runs a program to its end. Throws WorkError if it cannot be started.
CommandResult runCommand(const std::vector<std::string>& command);

} // namespace fusebench
