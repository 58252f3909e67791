#include "core/support/spawn.h"

#include "core/support/containers.h"
#include "core/support/error.h"
#include "core/support/text.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace fusebench {
namespace {

constexpr int signalled = 128;

std::vector<std::string> environmentWith(const std::map<std::string, std::string>& variables) {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (!variables.contains(std::string(split(*entry, '=')[0]))) {
            entries.emplace_back(*entry);
        }
    }
    for (const auto& [name, value] : variables) {
        entries.push_back(name + "=" + value);
    }
    return entries;
}

std::vector<char*> pointersTo(const std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1, nullptr);
    for (size_t i = 0; i < texts.size(); ++i) {
        pointers[i] = const_cast<char*>(texts[i].c_str());
    }
    return pointers;
}

/// Runs in the child, which still shares our memory: so it allocates nothing, and runs no handler of ours.
/// Returns only if it fails, with errno.
int become(const Spawn& program, char* const* arguments, char* const* environment) {
    for (int signal = 1; signal < NSIG; ++signal) {
        struct sigaction action{};
        ::sigaction(signal, nullptr, &action);
        if (action.sa_handler != SIG_IGN || contains(program.heededSignals, signal)) {
            std::signal(signal, SIG_DFL);
        }
    }
    for (int target = 0; const int stream : program.streams) {
        if (stream >= 0) {
            ::dup2(stream, target);
            ::fcntl(target, F_SETFD, 0);
        }
        ++target;
    }
    if (program.group != Spawn::Group::Ours) {
        program.group == Spawn::Group::Own ? ::setpgid(0, 0) : ::setsid();
    }
    ::prctl(PR_SET_PDEATHSIG, program.endsWithThisThread ? SIGTERM : 0);
    const sigset_t none{};
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    if (!program.workingFolder || ::chdir(program.workingFolder->c_str()) == 0) {
        ::execvpe(arguments[0], arguments, environment);
    }
    return errno;
}

} // namespace

// posix_spawn can neither tie a child's life to ours nor, before glibc 2.29, change its folder.
pid_t spawn(const Spawn& program) {
    const std::vector<std::string> variables = environmentWith(program.variables);
    const std::vector<char*> arguments = pointersTo(program.command);
    const std::vector<char*> environment = pointersTo(variables);
    sigset_t all;
    sigset_t blocked;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &blocked);
    volatile int failure = 0;
    // NOLINTBEGIN(clang-analyzer-*, bugprone-unsafe-functions)
    const pid_t child = ::vfork();
    if (child == 0) {
        failure = become(program, arguments.data(), environment.data());
        ::_exit(127);
    }
    // NOLINTEND(clang-analyzer-*, bugprone-unsafe-functions)
    const int cause = child < 0 ? errno : failure;
    ::pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    if (cause == 0) {
        return child;
    }
    if (child > 0) {
        reap(child);
    }
    throw WorkError("cannot start " + singleLine(program.command.at(0)) + ": " +
                    std::generic_category().message(cause));
}

std::optional<int> statusOf(pid_t child, double secondsToWait) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(secondsToWait);
    siginfo_t info{};
    while (::waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0) {
        if (std::chrono::steady_clock::now() >= end) {
            return std::nullopt;
        }
        std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
    return info.si_status + (info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED ? signalled : 0);
}

int reap(pid_t child) {
    int status = 0;
    while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return WIFSIGNALED(status) ? signalled + WTERMSIG(status) : WEXITSTATUS(status);
}

std::string describeStatus(int status) {
    return status > signalled ? ::strsignal(status - signalled) : "exit status " + std::to_string(status);
}

bool wasKilled(int status) {
    return contains(std::array{SIGKILL, SIGTERM, SIGHUP, SIGINT}, status - signalled);
}

} // namespace fusebench
