// A fusebench-worker process, seen from the front. It starts on first use, and again after it is lost.
#pragma once

#include "core/protocol/messages.h"
#include "core/tuning/host.h"

#include <memory>

namespace fusebench {

class WorkerLost : public WorkError {
public:
    enum class Cause : std::uint8_t {
        Crash,
        Timeout,
        Interference, ///< It was killed, or its answer was garbled, so the request may well be sound.
    };

    WorkerLost(const std::string& message, Cause cause) : WorkError(message), cause_(cause) {}
    Cause cause() const { return cause_; }

private:
    Cause cause_;
};

/// How often a request is made in the face of interference.
constexpr int mostAttempts = 5;

class Worker {
public:
    /// On this host, unless another is given, which must outlive it.
    explicit Worker(Host* host = nullptr) : host_(host) {}

    /// Throws WorkerLost or DeviceLost, or Stopped if `abort` says so first. The process is gone after each.
    WorkerReply ask(const WorkerRequest& request, double timeoutSeconds,
                    const std::function<bool()>& abort = {});
    /// The same, with a new process after interference. For a request that needs no earlier one.
    WorkerReply insist(const WorkerRequest& request, double timeoutSeconds,
                       const std::function<bool()>& abort = {});

    bool isRunning() const { return process_ || channel_; }
    /// Returns its status, if that is known.
    std::optional<int> dismiss();

private:
    Host* host_;
    std::unique_ptr<ChildProcess> process_;
    std::optional<Relay::Channel> channel_; ///< In its place, on another host.
};

/// Asks a worker of its own. Without `withGpus`, CUDA is left alone.
ListReply listDevices(bool withGpus = true, Host* host = nullptr, const std::function<bool()>& abort = {});

} // namespace fusebench
