#include "core/tuning/python.h"

#include "core/protocol/frames.h"
#include "core/support/text.h"
#include "core/support/waking_time.h"
#include "core/tuning/host.h"

#include <fmt/core.h>

namespace fusebench {

Python::Python(const std::optional<std::string>& program, Host* host)
    : program_(program.value_or("")), host_(host) {
    if (host == nullptr) {
        process_.emplace(program);
    }
}

TritonVersions Python::versions(const std::function<bool()>& abort) {
    if (process_) {
        return process_->versions(abort);
    }
    const std::scoped_lock lock(mutex_);
    if (!hostsAnswer_) {
        const Relay::Channel channel = host_->open(std::string(roles::pythonVersions) + program_);
        readFrame(channel.socket.get(), abort);
        if (endingOf(channel).empty()) {
            abort() ? throw Stopped() : host_->confirm();
        }
        hostsAnswer_ = endingOf(channel);
    }
    const auto lines = split(*hostsAnswer_, '\n');
    if (lines.size() != 2) {
        throw WorkError(fmt::format("on {}, {}", host_->hello().hostName, *hostsAnswer_));
    }
    return {std::string(lines[0]), std::string(lines[1])};
}

TritonReply Python::ask(Descriptor& connection, const std::string& request,
                        const std::function<bool()>& abort) {
    const TritonVersions have = versions(abort);
    WakingTime waited;
    const auto giveUp = [&] {
        waited.seconds();
        return abort();
    };
    // The first may have been killed, or have run out of time while suspended. One that was endless is not
    // waited for again.
    constexpr double endlessSeconds = 240;
    for (int attempt = 0; attempt < 2 && waited.seconds() < endlessSeconds; ++attempt) {
        // Unless the whole reply arrives, the connection is not used again.
        Descriptor used = std::exchange(connection, Descriptor());
        Relay::Channel channel;
        if (!used.isOpen()) {
            channel = process_ ? Relay::Channel{process_->fork()}
                               : host_->open(std::string(roles::pythonFork) + program_);
            used = std::move(channel.socket);
        }
        if (auto reply =
                writeFrame(used.get(), request) ? readTritonReply(used.get(), giveUp) : std::nullopt) {
            connection = std::move(used);
            return std::move(*reply);
        }
        if (host_ != nullptr) {
            host_->confirm();
        }
        // A fork's channel ends without a word, unless there was no Python to fork.
        if (const std::string cause = channel.ending.valid() ? endingOf(channel) : "";
            !cause.empty() && host_ != nullptr) {
            host_->abandon(cause);
        }
    }
    return failureReply(fmt::format("Triton {} crashed on it, or took more than five minutes", have.triton));
}

} // namespace fusebench
