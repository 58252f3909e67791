#include "core/tuning/bench.h"

#include <fmt/core.h>

namespace fusebench {

/// A generous bound for one run of each routine: only an endless kernel should meet it.
double Bench::secondsToRun(const Workload& workload, const std::vector<Routine>& routines) const {
    double bytes = 0;
    for (const Routine& routine : routines) {
        bytes +=
            routine.multiplications / (device_.target.isCpu() ? 10 : 100); // In the time of how many bytes.
        for (const Argument& argument : workload.arguments) {
            bytes += static_cast<double>(argument.bytes);
        }
        for (const int64_t temporary : routine.temporaryBytes) {
            bytes += static_cast<double>(temporary);
        }
    }
    const double slowestBytesPerSecond = device_.target.isCpu() ? 1e7 : 2e9;
    return bytes / slowestBytesPerSecond;
}

void Bench::prepare(const Workload& workload, const Job& job) {
    if (worker_.isRunning() && prepared_ == workload) {
        return;
    }
    const bool isBounded = workload.check == Workload::Check::Bounded;
    prepared_.reset();
    request_ = {.deviceUuid = device_.uuid, .workload = workload};
    if (workload.reference) {
        BuiltRoutine reference = pool_.build(device_.target, *workload.reference, job);
        if (!reference.routine) {
            throw WorkError((isBounded ? "the fp64 reference does not compile: " : "") + reference.error);
        }
        request_.workload.reference = std::move(reference.routine);
    }
    const double timeout =
        (isBounded ? 300 : 60) + 20 * secondsToRun(workload, {workload.reference.value_or(Routine())});
    const auto reply =
        std::get<MeasureReply>(worker_.insist(request_, timeout, [&] { return job.stopped(); }));
    if (reply.status != TrialStatus::Ok) {
        worker_.dismiss();
        if (reply.status == TrialStatus::Fault && !isBounded) {
            throw ReferenceFaulted("its starting config faults on the data that Fusebench made: " +
                                   reply.message);
        }
        throw WorkError(fmt::format("cannot prepare {}: {}", device_.name, reply.message));
    }
    prepared_ = workload;
    timer_ = reply.timer;
}

Setup Bench::setup(const std::string& generator, CachePolicy cache, const Job& job) {
    const std::scoped_lock lock(turn_);
    if (timer_.empty()) {
        prepare({}, job);
    }
    return {device_.model, device_.toolchain, generator, timer_, cache};
}

void Bench::confirm(const Job& job) {
    const std::scoped_lock lock(turn_);
    try {
        if (!worker_.isRunning()) {
            prepare({}, job);
        }
    } catch (const WorkError& error) {
        throw DeviceLost(error.what());
    }
}

MeasureReply Bench::measure(const Workload& workload, const std::vector<Routine>& candidates,
                            const Sampling& sampling, const Job& job, bool returnMemory) {
    using Cause = WorkerLost::Cause;
    const std::scoped_lock lock(turn_);
    const std::string timer = timer_;
    const double timeout = timeoutSeconds_.value_or(
        20 + 2 * sampling.seconds + (sampling.fewest + 4) * secondsToRun(workload, candidates));
    for (int attempt = 1;; ++attempt) {
        prepare(workload, job);
        if (!timer.empty() && timer != timer_) {
            throw WorkError(
                fmt::format("the timer of {} changed from {} to {}", device_.name, timer, timer_));
        }
        if (device_.target.isCpu() && sampling.fewest > 0) {
            pool_.drain(job);
        }
        request_.candidates = candidates;
        request_.sampling = sampling;
        request_.returnMemory = returnMemory;
        try {
            auto reply =
                std::get<MeasureReply>(worker_.ask(request_, timeout, [&] { return job.stopped(); }));
            if (!reply.isIntact) {
                worker_.dismiss();
            }
            if (reply.status == TrialStatus::Ok && reply.reports.size() != candidates.size()) {
                throw WorkError("the worker reported on other candidates than it was given");
            }
            return reply;
        } catch (const WorkerLost& lost) {
            if (lost.cause() != Cause::Interference) {
                return {.status = lost.cause() == Cause::Timeout ? TrialStatus::Timeout : TrialStatus::Fault,
                        .message = lost.what()};
            }
            if (attempt == mostAttempts) { // That is how a host out of memory answers.
                return {.status = TrialStatus::OutOfMemory,
                        .message = fmt::format("{} times, {}", attempt, lost.what())};
            }
        }
    }
}

MeasureReply Bench::measureUndisturbed(const Workload& workload, const std::vector<Routine>& candidates,
                                       const Sampling& sampling, const Job& job) {
    MeasureReply reply = measure(workload, candidates, sampling, job);
    return reply.disturbance.empty() ? reply : measure(workload, candidates, sampling, job);
}

std::string describeWrong(const std::vector<Comparison>& comparisons, Workload::Check check) {
    constexpr std::array standards{"the fp64 reference by more than rounding explains",
                                   "the starting config's by more than rounding explains",
                                   "the starting config's in their bits"};
    for (const Comparison& each : comparisons) {
        if (each.wrong > 0) {
            return fmt::format("{} of {} elements of {} differ from {}, the first at {}", each.wrong,
                               each.elements, each.name, standards.at(static_cast<size_t>(check)),
                               each.firstWrong);
        }
    }
    return {};
}

} // namespace fusebench
