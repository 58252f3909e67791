#include "core/support/process.h"

#include "core/support/error.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace fusebench {
namespace {

/// `streams` become the child's descriptors 0, 1 and 2. Those that are -1 are inherited.
pid_t spawn(const std::vector<std::string>& command, std::array<int, 3> streams, bool ownGroup) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int target = 0; target < 3; ++target) {
        if (streams[target] >= 0) {
            posix_spawn_file_actions_adddup2(&actions, streams[target], target);
        }
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, ownGroup ? POSIX_SPAWN_SETPGROUP : 0);

    std::vector<char*> arguments(command.size() + 1, nullptr);
    for (size_t i = 0; i < command.size(); ++i) {
        arguments[i] = const_cast<char*>(command[i].c_str());
    }
    pid_t id = -1;
    errno = ::posix_spawnp(&id, command.at(0).c_str(), &actions, &attributes, arguments.data(), environ);
    const std::string cause = errno != 0 ? lastSystemError() : "";
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!cause.empty()) {
        throw WorkError(fmt::format("cannot start {}: {}", command[0], cause));
    }
    return id;
}

int waitFor(pid_t id) {
    int status = 0;
    while (::waitpid(id, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

/// Leaves the child unreaped, so that its id cannot pass to another process yet.
bool hasEnded(pid_t id) {
    siginfo_t info{};
    return ::waitid(P_PID, id, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

} // namespace

std::pair<Descriptor, Descriptor> makeSockets() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw WorkError("cannot connect to a child process: " + lastSystemError());
    }
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

int usableCores() {
    constexpr int plenty = 32;
    cpu_set_t cores;
    return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::min(CPU_COUNT(&cores), plenty) : plenty;
}

bool wasKilled(std::string_view ending) {
    return std::ranges::any_of(std::array{SIGKILL, SIGTERM, SIGHUP, SIGINT},
                               [&](int signal) { return ending == ::sigdescr_np(signal); });
}

ChildProcess::ChildProcess(const std::vector<std::string>& command, const ChildOptions& options)
    : options_(options) {
    auto [ours, theirs] = makeSockets();
    id_ = spawn(command, {theirs.get(), options.output >= 0 ? options.output : theirs.get(), options.errors},
                options.hasOwnGroup);
    socket_ = std::move(ours);
}

ChildProcess::~ChildProcess() {
    stop();
}

Descriptor ChildProcess::connectAgain() const {
    auto [ours, theirs] = makeSockets();
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    const msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    const int number = theirs.get();
    std::memcpy(CMSG_DATA(header), &number, sizeof number);
    return ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL) == 1 ? std::move(ours) : Descriptor();
}

std::string ChildProcess::stop() {
    if (id_ < 0) {
        return "stopped";
    }
    socket_ = Descriptor();
    for (int attempt = 0; attempt < 2000 * options_.graceSeconds && !hasEnded(id_); ++attempt) {
        std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
    ::kill(options_.hasOwnGroup ? -id_ : id_, SIGKILL);
    const int status = waitFor(std::exchange(id_, -1));
    const char* signal = WIFSIGNALED(status) ? ::sigdescr_np(WTERMSIG(status)) : nullptr; // Not translated.
    return signal != nullptr ? signal : fmt::format("exit status {}", WEXITSTATUS(status));
}

CommandResult runCommand(const std::vector<std::string>& command) {
    auto [output, childOutput] = makeSockets();
    auto [errors, childErrors] = makeSockets();
    const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    const pid_t id = spawn(command, {nothing.get(), childOutput.get(), childErrors.get()}, false);
    childOutput = Descriptor();
    childErrors = Descriptor();

    CommandResult result;
    std::array<pollfd, 2> streams{{{output.get(), POLLIN, 0}, {errors.get(), POLLIN, 0}}};
    const std::array texts{&result.output, &result.errors};
    while (streams[0].fd >= 0 || streams[1].fd >= 0) {
        if (::poll(streams.data(), streams.size(), -1) <= 0) {
            continue;
        }
        for (size_t i = 0; i < streams.size(); ++i) {
            if (streams[i].revents == 0) {
                continue;
            }
            std::array<char, 4096> chunk{};
            const ssize_t size = ::read(streams[i].fd, chunk.data(), chunk.size());
            if (size > 0) {
                texts[i]->append(chunk.data(), size);
            } else if (size == 0 || errno != EINTR) {
                streams[i].fd = -1;
            }
        }
    }
    const int status = waitFor(id);
    result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return result;
}

} // namespace fusebench
