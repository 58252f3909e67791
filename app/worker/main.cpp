// fusebench-worker: compiles and measures for a front, which starts it.
#include "core/device/server.h"

#include <cstdio>
#include <exception>
#include <fcntl.h>
#include <string_view>
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char** argv) {
    if (argc > 1 || ::isatty(STDIN_FILENO) != 0) {
        std::puts("fusebench-worker " FUSEBENCH_VERSION "\n"
                  "Compiles and measures kernels. fusebench and fusebench-gui start it, and talk to it\n"
                  "over standard input and output. It takes no arguments.");
        const std::string_view argument = argc > 1 ? argv[1] : "";
        return argument == "--help" || argument == "--version" ? 0 : 2;
    }
    // Candidates are allowed to crash, and must not leave core files.
    const rlimit noCore{0, 0};
    ::setrlimit(RLIMIT_CORE, &noCore);
    // Whatever a library prints must not land among the replies.
    const int replies = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    try {
        fusebench::serve(STDIN_FILENO, replies);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "fusebench-worker: %s\n", error.what());
        return 1;
    }
}
