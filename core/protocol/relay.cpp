#include "core/protocol/relay.h"

#include "core/support/error.h"
#include "core/support/process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace fusebench {
namespace {

using Kind = Packet::Kind;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds beatPeriod(200);
constexpr size_t chunkBytes = size_t{64} << 10;

/// Empty at the end.
std::string_view readSome(int descriptor, std::string& buffer) {
    ssize_t size = 0;
    while ((size = ::read(descriptor, buffer.data(), buffer.size())) < 0 && errno == EINTR) {
    }
    return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

template <class Future> bool isReady(const Future& future) {
    return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

} // namespace

Relay::Relay(int input, int output, Options options)
    : input_(input), output_(output), options_(std::move(options)) {
    if (options_.accept) {
        send(Kind::Hello, 0, options_.hello);
        hello_ = "";
    }
    reader_ = std::thread([this] { end(receive()); });
    heart_ = std::thread([this] { beat(); });
}

void Relay::end(const std::string& why) {
    const std::scoped_lock lock(mutex_);
    whyEnded_ = whyEnded_.value_or(why);
    ::shutdown(output_, SHUT_RDWR); // A sender may be stuck on a connection that is dead.
    for (const auto& entry : pipes_) {
        if (!std::exchange(entry.second->isClosed, true)) {
            entry.second->ending.set_value("");
        }
        ::shutdown(entry.second->service.socket.get(), SHUT_RDWR);
    }
    changed_.notify_all();
}

double Relay::secondsHeard() {
    const std::scoped_lock lock(mutex_);
    return static_cast<double>(beatsHeard_) * std::chrono::duration<double>(beatPeriod).count();
}

Relay::~Relay() {
    end("");
    reader_.join();
    heart_.join();
    pipes_.clear(); // Each waits for its pump.
}

void Relay::send(Kind kind, std::uint32_t channel, std::string_view bytes) {
    const std::scoped_lock lock(sending_);
    writeAll(output_, writer_.encode(kind, channel, bytes)); // The reader notices if the other end has gone.
}

void Relay::beat() {
    while (!waitForEnd(std::chrono::duration<double>(beatPeriod).count())) {
        if (hello()) { // Until then, a login script could read it.
            send(Kind::Beat, 0, "");
        }
    }
}

std::string Relay::receive() {
    PacketReader reader;
    std::string buffer(chunkBytes, '\0');
    for (auto heard = Clock::now(); !waitForEnd(0);) {
        pollfd waiting{input_, POLLIN, 0};
        if (::poll(&waiting, 1, static_cast<int>(beatPeriod.count())) > 0) {
            const std::string_view bytes = readSome(input_, buffer);
            try {
                for (const Packet& packet : reader.feed(bytes.empty() ? "\n" : bytes)) {
                    if (!bytes.empty()) { // Otherwise its line was cut off.
                        deliver(packet);
                    }
                    heard = Clock::now();
                }
            } catch (const std::exception& error) {
                return bytes.empty() ? "" : error.what();
            }
            if (bytes.empty()) {
                return hello() ? "" : reader.lastText();
            }
        }
        // We may have been suspended ourselves, so what has come meanwhile is read first.
        if (hello() && ::poll(&waiting, 1, 0) == 0 &&
            Clock::now() - heard > std::chrono::duration<double>(options_.silenceSeconds)) {
            return fmt::format("it has been silent for {:.3g} s", options_.silenceSeconds);
        }
    }
    return "";
}

void Relay::deliver(const Packet& packet) {
    if (packet.kind == Kind::Open && options_.accept) {
        add(packet.channel, options_.accept(packet.bytes));
        return;
    }
    std::unique_lock lock(mutex_);
    const auto found = pipes_.find(packet.channel);
    const auto pipe = found != pipes_.end() ? found->second : nullptr;
    if (packet.kind == Kind::Data && pipe) {
        lock.unlock();
        writeAll(pipe->service.socket.get(), packet.bytes);
    } else if (packet.kind == Kind::Close && pipe && !std::exchange(pipe->isClosed, true)) {
        pipe->ending.set_value(packet.bytes);
        ::shutdown(pipe->service.socket.get(), SHUT_RDWR);
    } else if (packet.kind == Kind::Hello && hello_) {
        throw WorkError(
            "several workers answer on one connection; a launcher must start just one, as srun -n1 does");
    } else if (packet.kind == Kind::Hello || packet.kind == Kind::Beat) {
        hello_ = hello_.value_or(packet.bytes);
        ++beatsHeard_;
        changed_.notify_all();
    }
}

std::shared_future<std::string> Relay::add(std::uint32_t channel, Service service) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(pipes_,
                  [](const auto& entry) { return entry.second->isClosed && isReady(entry.second->pump); });
    const auto [entry, isNew] = pipes_.emplace(channel, std::make_shared<Pipe>());
    if (!isNew) {
        throw WorkError("a channel was opened twice");
    }
    Pipe& pipe = *entry->second;
    pipe.service = std::move(service);
    if (whyEnded_) {
        pipe.isClosed = true;
        pipe.ending.set_value("");
        ::shutdown(pipe.service.socket.get(), SHUT_RDWR);
    }
    pipe.pump = std::async(std::launch::async, [this, channel, &pipe] { pump(channel, pipe.service); });
    return pipe.ending.get_future();
}

void Relay::pump(std::uint32_t channel, Service& service) {
    std::string buffer(chunkBytes, '\0');
    for (std::string_view bytes; !(bytes = readSome(service.socket.get(), buffer)).empty();) {
        send(Kind::Data, channel, bytes);
    }
    ::shutdown(service.socket.get(), SHUT_RDWR);
    send(Kind::Close, channel, service.finish ? service.finish() : "");
}

Relay::Channel Relay::open(const std::string& role) {
    auto [ours, theirs] = makeSockets();
    std::unique_lock lock(mutex_);
    const std::uint32_t channel = ++lastChannel_;
    lock.unlock();
    Channel opened{std::move(theirs), add(channel, {std::move(ours)})};
    send(Kind::Open, channel, role);
    return opened;
}

std::optional<std::string> Relay::hello() {
    const std::scoped_lock lock(mutex_);
    return hello_;
}

bool Relay::confirm() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this, before = beatsHeard_] { return whyEnded_ || beatsHeard_ > before; });
    return !whyEnded_;
}

std::optional<std::string> Relay::waitForEnd(double seconds) {
    std::unique_lock lock(mutex_);
    if (seconds > 0) {
        changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                          [this] { return whyEnded_.has_value(); });
    }
    return whyEnded_;
}

} // namespace fusebench
