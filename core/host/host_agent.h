// `fusebench-worker --host`: what ssh or a launcher starts. It runs no kernel itself, so it outlives a faulty
// one, and with it the login or the job.
#pragma once

#include "core/protocol/relay.h"

namespace fusebench {

/// What a front may open a channel to.
namespace roles {
constexpr std::string_view worker = "worker";
constexpr std::string_view capture = "capture"; ///< See remote_capture.h.
/// These two go on with the Python's program, or with nothing for the default. The channel of the first ends
/// at once, with "TORCH\nTRITON" or else a line that says what is wrong.
constexpr std::string_view pythonVersions = "python-versions ";
constexpr std::string_view pythonFork = "python-fork ";
} // namespace roles

struct Hello {
    int protocol = 0;
    std::string version;
    int cores = 1;
    std::string hostName;

    static Hello ours();
    /// What is missing keeps its default.
    static Hello parse(std::string_view text);
    std::string toString() const;
};

/// Serves until the front has gone. The last two are for a simulation.
void serveHost(int input, int output, const std::function<Relay::Service()>& startWorker = {},
               const Hello& hello = Hello::ours());

/// `work` gets the other end of the service's socket, on a thread of its own.
Relay::Service serveOnThread(const std::function<void(int socket)>& work);

} // namespace fusebench
