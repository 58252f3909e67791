#include "core/tuning/bench.h"

#include <fmt/core.h>

namespace fusebench {

/// A generous bound for one run of each routine: only an endless kernel should meet it.
double Bench::secondsToRun(const Workload& workload, const std::vector<Routine>& routines) const {
    double bytes = 0;
    for (const Routine& routine : routines) {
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
    request_ = {.deviceUuid = device_.uuid, .workload = workload};
    if (workload.reference) {
        BuiltRoutine reference = pool_.build(device_.target, *workload.reference, job);
        if (!reference.routine) {
            throw WorkError("the fp64 reference does not compile: " + reference.error);
        }
        request_.workload.reference = std::move(reference.routine);
    }
    const double timeout = 300 + 20 * secondsToRun(workload, {workload.reference.value_or(Routine())});
    const auto reply = std::get<MeasureReply>(worker_.ask(request_, timeout, [&] { return job.stopped(); }));
    if (reply.status != TrialStatus::Ok) {
        worker_.dismiss();
        throw WorkError(fmt::format("cannot prepare {}: {}", device_.name, reply.message));
    }
    prepared_ = workload;
    timer_ = reply.timer;
}

Setup Bench::setup(const std::string& generator, CachePolicy cache, const Job& job) {
    if (timer_.empty()) {
        prepare({}, job);
    }
    return {device_.model, device_.toolchain, generator, timer_, cache};
}

MeasureReply Bench::measure(const Workload& workload, const std::vector<Routine>& candidates,
                            const Sampling& sampling, const Job& job, bool returnMemory) {
    const std::string timer = timer_;
    prepare(workload, job);
    if (!timer.empty() && timer != timer_) {
        throw WorkError(fmt::format("the timer of {} changed from {} to {}", device_.name, timer, timer_));
    }
    if (device_.target.isCpu() && sampling.fewest > 0) {
        pool_.drain(job);
    }
    request_.candidates = candidates;
    request_.sampling = sampling;
    request_.returnMemory = returnMemory;
    const double timeout = timeoutSeconds_.value_or(
        20 + 2 * sampling.seconds + (sampling.fewest + 4) * secondsToRun(workload, candidates));
    MeasureReply reply;
    try {
        reply = std::get<MeasureReply>(worker_.ask(request_, timeout, [&] { return job.stopped(); }));
    } catch (const WorkerLost& lost) {
        return {.status = lost.timedOut() ? TrialStatus::Timeout : TrialStatus::Fault,
                .message = lost.what()};
    }
    // A fault ruins a CUDA context, and a kernel that writes wrong values may also have written over the
    // inputs.
    if (reply.status != TrialStatus::Ok ||
        std::any_of(reply.reports.begin(), reply.reports.end(),
                    [](const CandidateReport& report) { return anyWrong(report.comparisons); })) {
        worker_.dismiss();
    }
    return reply;
}

std::string describeWrong(const std::vector<Comparison>& comparisons) {
    for (const Comparison& each : comparisons) {
        if (each.wrong > 0) {
            return fmt::format("{} of {} elements of {} differ from the fp64 reference by more than rounding "
                               "explains, the first at {}",
                               each.wrong, each.elements, each.name, each.firstWrong);
        }
    }
    return {};
}

} // namespace fusebench
