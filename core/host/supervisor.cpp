#include "core/host/supervisor.h"

#include "core/support/descriptor.h"

#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace fusebench {

int supervise(char** command, bool sharesTerminal) {
    std::signal(SIGINT,
                SIG_IGN); // ssh leaves it so, and the front needs the connection for its final timings.
    const pid_t child = ::fork();
    if (child == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGTERM);
        // From the background, asking for a password would suspend the front.
        if (!sharesTerminal || ::tcgetpgrp(::open("/dev/tty", O_RDONLY | O_CLOEXEC)) != ::getpgrp()) {
            ::setsid();
        }
        ::execvp(command[0], command);
    }
    if (child <= 0) {
        std::fprintf(stderr, "cannot start %s: %s\n", command[0], lastSystemError().c_str());
        return 127;
    }
    constexpr int tickMilliseconds = 5;
    constexpr int politeTicks = 100;
    constexpr int patientTicks = 4000;
    int status = 0;
    for (int ticks = 0; ::waitpid(child, &status, WNOHANG) == 0;) {
        pollfd input{STDIN_FILENO, POLLRDHUP, 0};
        const int hangUps =
            ::poll(&input, ticks > 0 ? 0 : 1, ticks > 0 ? tickMilliseconds : 10 * tickMilliseconds);
        ticks += ticks > 0 || hangUps > 0 ? 1 : 0;
        if (ticks == politeTicks || ticks == patientTicks) {
            ::kill(sharesTerminal ? child : -child, ticks == politeTicks ? SIGTERM : SIGKILL);
        }
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

} // namespace fusebench
