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
#include <sys/socket.h>
#include <unistd.h>

namespace fusebench {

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

ChildProcess::ChildProcess(const std::vector<std::string>& command, const ChildOptions& options)
    : options_(options) {
    auto [ours, theirs] = makeSockets();
    const int output = options.output >= 0 ? options.output : theirs.get();
    id_ = spawn({.command = command,
                 .streams = {theirs.get(), output, options.errors},
                 .group = options.hasOwnGroup ? Spawn::Group::Own : Spawn::Group::Ours});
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

int ChildProcess::stop() {
    if (id_ < 0) {
        return 0;
    }
    socket_ = Descriptor();
    statusOf(id_, options_.graceSeconds);
    ::kill(options_.hasOwnGroup ? -id_ : id_, SIGKILL);
    return reap(std::exchange(id_, -1));
}

CommandResult runCommand(const std::vector<std::string>& command) {
    auto [output, childOutput] = makeSockets();
    auto [errors, childErrors] = makeSockets();
    const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    const pid_t id = spawn({command, {nothing.get(), childOutput.get(), childErrors.get()}});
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
    result.status = reap(id);
    return result;
}

} // namespace fusebench
