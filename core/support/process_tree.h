// A user's command together with the processes that it starts.
#pragma once

#include "core/support/files.h"
#include "core/support/job.h"

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

struct UserCommand {
    /// The program, looked up in PATH, and its arguments. No shell reads them.
    std::vector<std::string> arguments;
    /// Added to our environment, replacing variables of the same name.
    std::map<std::string, std::string> variables;
    std::optional<Path> workingFolder;
    /// If set, gets standard output and error, on the calling thread, and the input is empty.
    /// Otherwise the command shares our streams and our terminal, whose Ctrl-C we survive; only one
    /// such command may run at a time.
    std::function<void(std::string_view)> onOutput;
};

/// Returns the exit status, or 128 plus the signal. Throws InputError if the command cannot start.
///
/// Stopping the job sends SIGINT, SIGTERM and SIGKILL, seconds apart, until the command and its
/// descendants are gone, even those in sessions of their own. After Ctrl-C in a shared terminal it
/// first gets half a minute, since it may be saving its work.
int runUserCommand(const UserCommand& command, const Job& job);

/// For `fusebench-worker --watch`, which the above starts: if standard input ends without a word, its
/// program was killed, and the command and its descendants are ended too.
void watchUserCommand(int root);

} // namespace fusebench
