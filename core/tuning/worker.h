// A fusebench-worker process, seen from the front. It starts on first use, and again after it is lost.
#pragma once

#include "core/protocol/messages.h"
#include "core/support/process.h"

#include <memory>

namespace fusebench {

/// The worker died, or gave no answer in time.
class WorkerLost : public WorkError {
public:
    WorkerLost(const std::string& message, bool timedOut) : WorkError(message), timedOut_(timedOut) {}
    bool timedOut() const { return timedOut_; }

private:
    bool timedOut_;
};

class Worker {
public:
    /// Throws WorkerLost, or Stopped if `abort` says so first. The process is gone after either.
    WorkerReply ask(const WorkerRequest& request, double timeoutSeconds,
                    const std::function<bool()>& abort = {});

    bool isRunning() const { return process_ != nullptr; }
    void dismiss() { process_.reset(); }

private:
    std::unique_ptr<ChildProcess> process_;
};

/// Asks a worker of its own. Without `withGpus`, CUDA is left alone.
ListReply listDevices(bool withGpus = true);

} // namespace fusebench
