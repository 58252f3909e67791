#include "core/host/host_agent.h"

#include "core/host/python_process.h"
#include "core/host/remote_capture.h"
#include "core/protocol/messages.h"
#include "core/support/text.h"

#include <csignal>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace fusebench {
namespace {

Relay::Service startOwnWorker() {
    // This very program, even if an upgrade has replaced its file.
    const auto child = std::make_shared<ChildProcess>(std::vector{fmt::format("/proc/{}/exe", ::getpid())});
    return {Descriptor(::fcntl(child->socket(), F_DUPFD_CLOEXEC, 0)),
            [child] { return std::to_string(child->stop()); }};
}

class HostAgent {
public:
    explicit HostAgent(std::function<Relay::Service()> startWorker) : startWorker_(std::move(startWorker)) {}

    Relay::Service accept(const std::string& role) {
        try {
            if (role == roles::worker) {
                return startWorker_();
            }
            if (role == roles::capture) {
                return serveOnThread(serveCapture);
            }
            if (role.starts_with(roles::pythonFork)) {
                return {python(role.substr(roles::pythonFork.size())).fork()};
            }
            if (role.starts_with(roles::pythonVersions)) {
                return {Descriptor(), [this, &asked = python(role.substr(roles::pythonVersions.size()))] {
                            return versionsOf(asked);
                        }};
            }
            throw WorkError("it does not know what that is");
        } catch (const std::exception& error) {
            return {Descriptor(), [text = singleLine(error.what())] { return text; }};
        }
    }

    void leave() { isLeaving_ = true; }

private:
    PythonProcess& python(const std::string& program) {
        return pythons_.try_emplace(program, program.empty() ? std::nullopt : std::optional(program))
            .first->second;
    }

    std::string versionsOf(PythonProcess& asked) const {
        try {
            const TritonVersions versions = asked.versions([this] { return isLeaving_.load(); });
            return versions.torch + "\n" + versions.triton;
        } catch (const std::exception& error) {
            return singleLine(error.what());
        }
    }

    std::function<Relay::Service()> startWorker_;
    std::map<std::string, PythonProcess> pythons_;
    std::atomic<bool> isLeaving_ = false;
};

} // namespace

Hello Hello::ours() {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return {protocolVersion, FUSEBENCH_VERSION, usableCores(), name.data()};
}

Hello Hello::parse(std::string_view text) {
    auto words = split(text, ' ');
    words.resize(4);
    const auto number = [](std::string_view word, int64_t most) {
        return static_cast<int>(std::clamp<int64_t>(parseInteger(word).value_or(1), 1, most));
    };
    return {number(words[0], 1 << 20), std::string(words[1]), number(words[2], 64), std::string(words[3])};
}

std::string Hello::toString() const {
    return fmt::format("{} {} {} {}", protocol, version, cores, hostName);
}

Relay::Service serveOnThread(const std::function<void(int)>& work) {
    auto [ours, theirs] = makeSockets();
    const std::shared_future<void> done =
        std::async(std::launch::async, [work, socket = std::move(theirs)]() mutable {
            const Descriptor own = std::move(socket);
            work(own.get());
        });
    return {std::move(ours), [done] {
                done.wait();
                return std::string();
            }};
}

void serveHost(int input, int output, const std::function<Relay::Service()>& startWorker,
               const Hello& hello) {
    std::signal(SIGPIPE, [](int) {}); // Unlike ignoring it, this does not pass to a user's command.
    HostAgent agent(startWorker ? startWorker : startOwnWorker);
    Relay relay(input, output,
                {hello.toString(), [&](const std::string& role) { return agent.accept(role); }});
    // A launcher ends us so, and a user's command is in a session of its own.
    static std::atomic<bool> isAskedToEnd = false;
    std::signal(SIGTERM, [](int) { isAskedToEnd = true; });
    while (!relay.waitForEnd(0.05) && !isAskedToEnd) {
    }
    agent.leave();
    // A user's command gets some seconds to end, but a write to a dead connection could take hours.
    ::alarm(30);
}

} // namespace fusebench
