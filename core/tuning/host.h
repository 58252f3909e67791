// Another host, seen from the front: one connection, made by ssh or a launcher such as srun. Once it is lost,
// it stays so.
#pragma once

#include "core/host/host_agent.h"
#include "core/support/process.h"

namespace fusebench {

/// A host, or a GPU, can no longer be reached. That says nothing about the work in hand, so it is no
/// WorkError.
class DeviceLost : public std::runtime_error {
public:
    explicit DeviceLost(const std::string& message, bool wasPreempted = false)
        : std::runtime_error(message), wasPreempted_(wasPreempted) {}
    bool wasPreempted() const { return wasPreempted_; }

private:
    bool wasPreempted_;
};

class Host {
public:
    /// `command` starts `fusebench-worker --host` there. It does not wait.
    Host(const std::vector<std::string>& command, bool sharesTerminal);

    /// Whether it has answered. Throws DeviceLost if it never will, or is of another version.
    bool isUp();
    bool isLost() { return relay_.waitForEnd(0).has_value(); }
    /// The rest is for when it is up.
    Hello hello() { return Hello::parse(relay_.hello().value_or("")); }
    Relay::Channel open(const std::string& role) { return relay_.open(role); }
    /// After something there has failed: throws DeviceLost if the cause was that.
    void confirm();
    double secondsHeard() { return relay_.secondsHeard(); }
    /// For when only a new connection can help. Throws DeviceLost.
    [[noreturn]] void abandon(const std::string& why);

private:
    [[noreturn]] void throwLost();

    std::string program_;
    Descriptor errors_;
    ChildProcess process_;
    Relay relay_;
};

/// How the host's side ended. Empty if it has not, within that time.
std::string endingOf(const Relay::Channel& channel, double secondsToWait = 0);

} // namespace fusebench
