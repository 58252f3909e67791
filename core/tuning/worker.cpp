#include "core/tuning/worker.h"

#include "core/protocol/frames.h"
#include "core/support/files.h"
#include "core/support/job.h"

#include <chrono>
#include <fmt/core.h>

namespace fusebench {

WorkerReply Worker::ask(const WorkerRequest& request, double timeoutSeconds,
                        const std::function<bool()>& abort) {
    // Whatever goes wrong below, the process is not used again.
    auto process = std::move(process_);
    if (!process) {
        process =
            std::make_unique<ChildProcess>(std::vector{(programFolder() / "fusebench-worker").string()});
    }
    const auto start = std::chrono::steady_clock::now();
    bool timedOut = false;
    const auto giveUp = [&] {
        timedOut =
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() > timeoutSeconds;
        return timedOut || (abort && abort());
    };
    const auto frame =
        writeFrame(process->socket(), encode(request)) ? readFrame(process->socket(), giveUp) : std::nullopt;
    if (frame) {
        WorkerReply reply = decodeReply(*frame);
        if (reply.index() != request.index()) {
            throw WorkError("the worker answered another request than it was given");
        }
        process_ = std::move(process);
        return reply;
    }
    const std::string ending = process->stop();
    if (abort && abort()) {
        throw Stopped();
    }
    throw WorkerLost(timedOut ? fmt::format("no answer within {:.3g} s", timeoutSeconds)
                              : "the worker died: " + ending,
                     timedOut);
}

ListReply listDevices(bool withGpus) {
    constexpr double timeoutSeconds = 120;
    return std::get<ListReply>(Worker().ask(ListRequest{withGpus}, timeoutSeconds));
}

} // namespace fusebench
