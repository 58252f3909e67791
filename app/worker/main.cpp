// fusebench-worker: compiles and measures for a front, which starts it.
#include "core/device/server.h"
#include "core/host/host_agent.h"
#include "core/host/supervisor.h"
#include "core/support/process_tree.h"
#include "core/support/text.h"

#include <cstdio>
#include <exception>
#include <fcntl.h>
#include <string_view>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char** argv) {
    const std::string_view mode = argc > 1 ? argv[1] : "";
    if (argc > 2 && (mode == "--supervise" || mode == "--supervise-in-terminal")) {
        return fusebench::supervise({argv + 2, argv + argc}, mode != "--supervise");
    }
    if (argc == 3 && mode == "--watch") {
        fusebench::watchUserCommand(static_cast<int>(fusebench::parseInteger(argv[2]).value_or(0)));
        return 0;
    }
    if (argc > (mode == "--host" ? 2 : 1) || ::isatty(STDIN_FILENO) != 0) {
        std::puts("fusebench-worker " FUSEBENCH_VERSION "\n"
                  "Compiles and measures kernels. fusebench and fusebench-gui start it, here or through\n"
                  "ssh or a launcher, and talk to it over standard input and output.");
        return mode == "--help" || mode == "--version" ? 0 : 2;
    }
    ::prctl(PR_SET_NAME, "fusebench-worker"); // A host agent starts it by its link in /proc.
    // Candidates are allowed to crash, and must not leave core files.
    const rlimit noCore{0, 0};
    ::setrlimit(RLIMIT_CORE, &noCore);
    // Whatever a library prints must not land among the replies.
    const int replies = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    try {
        mode == "--host" ? fusebench::serveHost(STDIN_FILENO, replies)
                         : fusebench::serve(STDIN_FILENO, replies);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "fusebench-worker: %s\n", error.what());
        return 1;
    }
}
