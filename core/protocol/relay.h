// Many connections over one, so that a host costs one login or one job, however many processes work there.
// Each end sends a beat several times a second, and takes a long silence for the other's end.
#pragma once

#include "core/protocol/packets.h"
#include "core/support/descriptor.h"

#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <optional>

namespace fusebench {

class Relay {
public:
    /// What the host puts behind a channel.
    struct Service {
        Descriptor socket; ///< With none, the channel ends at once.
        /// Called once the channel has ended. It cleans up, and says how the service ended.
        std::function<std::string()> finish;
    };

    struct Options {
        /// The host's end has both. It speaks first.
        std::string hello;
        std::function<Service(const std::string& role)> accept;
        double silenceSeconds = 60;
    };

    struct Channel {
        Descriptor socket;
        /// Ready before the socket ends, if the host ended it. Empty if the relay did.
        std::shared_future<std::string> ending;
    };

    /// The descriptors must outlive it.
    Relay(int input, int output, Options options);
    ~Relay();
    Relay(const Relay&) = delete;
    Relay& operator=(const Relay&) = delete;

    /// The other end's, once it has come.
    std::optional<std::string> hello();
    /// After the hello. If the relay has ended, so has the channel.
    Channel open(const std::string& role);
    /// Waits for a sign of life that comes after this call. False if the relay ends first.
    bool confirm();
    /// How long the other end has been heard to live, going by its beats.
    double secondsHeard();
    void end(const std::string& why);
    /// Why it has ended, if it does within that time. It may be empty.
    std::optional<std::string> waitForEnd(double seconds);

private:
    struct Pipe {
        Service service;
        std::promise<std::string> ending;
        bool isClosed = false; ///< By the other end.
        std::future<void> pump;
    };

    void send(Packet::Kind kind, std::uint32_t channel, std::string_view bytes);
    std::shared_future<std::string> add(std::uint32_t channel, Service service);
    void pump(std::uint32_t channel, Service& service);
    void deliver(const Packet& packet);
    std::string receive();
    void beat();

    int input_;
    int output_;
    Options options_;
    std::mutex sending_;
    PacketWriter writer_;
    std::mutex mutex_; ///< Over all that follows.
    std::condition_variable changed_;
    std::map<std::uint32_t, std::shared_ptr<Pipe>> pipes_;
    std::uint32_t lastChannel_ = 0;
    std::uint64_t beatsHeard_ = 0;
    std::optional<std::string> hello_;
    std::optional<std::string> whyEnded_;
    std::thread reader_;
    std::thread heart_;
};

} // namespace fusebench
