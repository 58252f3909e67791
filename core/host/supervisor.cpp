#include "core/host/supervisor.h"

#include "core/support/descriptor.h"
#include "core/support/error.h"
#include "core/support/spawn.h"

#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace fusebench {

int supervise(const std::vector<std::string>& command, bool sharesTerminal) {
    std::signal(SIGINT,
                SIG_IGN); // ssh leaves it so, and the front needs the connection for its final timings.
    // From the background, asking for a password would suspend the front.
    const Descriptor terminal(::open("/dev/tty", O_RDONLY | O_CLOEXEC));
    const bool staysInTerminal = sharesTerminal && ::tcgetpgrp(terminal.get()) == ::getpgrp();
    pid_t child = 0;
    try {
        child = spawn({.command = command,
                       .group = staysInTerminal ? Spawn::Group::Ours : Spawn::Group::OwnSession,
                       .endsWithThisThread = true});
    } catch (const WorkError& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 127;
    }
    constexpr int tickMilliseconds = 5;
    constexpr int politeTicks = 100;
    constexpr int patientTicks = 4000;
    for (int ticks = 0; !statusOf(child);) {
        pollfd input{STDIN_FILENO, POLLRDHUP, 0};
        const int hangUps =
            ::poll(&input, ticks > 0 ? 0 : 1, ticks > 0 ? tickMilliseconds : 10 * tickMilliseconds);
        ticks += ticks > 0 || hangUps > 0 ? 1 : 0;
        if (ticks == politeTicks || ticks == patientTicks) {
            ::kill(sharesTerminal ? child : -child, ticks == politeTicks ? SIGTERM : SIGKILL);
        }
    }
    return reap(child);
}

} // namespace fusebench
