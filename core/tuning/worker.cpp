#include "core/tuning/worker.h"

#include "core/protocol/frames.h"
#include "core/support/files.h"
#include "core/support/job.h"
#include "core/support/text.h"
#include "core/support/waking_time.h"

#include <fmt/core.h>
#include <sys/socket.h>

namespace fusebench {

std::optional<int> Worker::dismiss() {
    // It is waited for, since it holds its GPU until it has ended.
    constexpr double patienceSeconds = 10;
    if (channel_) {
        ::shutdown(channel_->socket.get(), SHUT_RDWR);
    }
    std::optional<int> status;
    if (process_) {
        status = process_->stop();
    } else if (channel_) {
        status = parseInteger(endingOf(*channel_, patienceSeconds));
    }
    process_.reset();
    channel_.reset();
    return status;
}

WorkerReply Worker::ask(const WorkerRequest& request, double timeoutSeconds,
                        const std::function<bool()>& abort) {
    using Cause = WorkerLost::Cause;
    if (!isRunning() && host_ != nullptr) {
        channel_ = host_->open(std::string(roles::worker));
    } else if (!isRunning()) {
        process_ =
            std::make_unique<ChildProcess>(std::vector{(programFolder() / "fusebench-worker").string()});
    }
    const int socket = channel_ ? channel_->socket.get() : process_->socket();
    WakingTime waited;
    const double heardBefore = host_ != nullptr ? host_->secondsHeard() : 0;
    bool timedOut = false;
    const auto giveUp = [&] {
        timedOut = waited.seconds() > timeoutSeconds;
        return timedOut || (abort && abort());
    };
    std::string garbage;
    try {
        // Also after a failed write, since another host tells how the worker ended only as it closes.
        writeFrame(socket, encode(request));
        if (const auto frame = readFrame(socket, giveUp)) {
            WorkerReply reply = decodeReply(*frame);
            if (reply.index() == request.index()) {
                return reply;
            }
            garbage = "the worker answered another request than it was given";
        }
    } catch (const WorkError& error) {
        garbage = error.what();
    }
    // A stalled connection is no endless kernel. Beats lag by up to one.
    if (timedOut && host_ != nullptr && host_->secondsHeard() - heardBefore < 0.7 * timeoutSeconds - 0.25) {
        timedOut = false;
        garbage = "the connection stalled";
    }
    const auto status = dismiss();
    if (abort && abort()) {
        throw Stopped();
    }
    if (host_ != nullptr) {
        host_->confirm();
    }
    if (timedOut) {
        throw WorkerLost(fmt::format("no answer within {:.3g} s", timeoutSeconds), Cause::Timeout);
    }
    if (!garbage.empty()) {
        throw WorkerLost(garbage, Cause::Interference);
    }
    throw WorkerLost("the worker died: " + (status ? describeStatus(*status) : "its host could not tell how"),
                     wasKilled(status.value_or(0)) ? Cause::Interference : Cause::Crash);
}

WorkerReply Worker::insist(const WorkerRequest& request, double timeoutSeconds,
                           const std::function<bool()>& abort) {
    for (int attempt = 1;; ++attempt) {
        try {
            return ask(request, timeoutSeconds, abort);
        } catch (const WorkerLost& lost) {
            if (lost.cause() != WorkerLost::Cause::Interference || attempt == mostAttempts) {
                throw;
            }
        }
    }
}

ListReply listDevices(bool withGpus, Host* host, const std::function<bool()>& abort) {
    constexpr double timeoutSeconds = 120;
    return std::get<ListReply>(Worker(host).insist(ListRequest{withGpus}, timeoutSeconds, abort));
}

} // namespace fusebench
