#include "core/device/server.h"

#include "core/device/backends.h"
#include "core/device/nvml.h"
#include "core/device/testbed.h"
#include "core/protocol/frames.h"

#include <csignal>
#include <poll.h>
#include <thread>
#include <unistd.h>

namespace fusebench {
namespace {

class Server {
public:
    WorkerReply operator()(const ListRequest& request) const {
        ListReply reply;
        try {
            reply.devices = request.withGpus ? listGpus() : reply.devices;
            for (DeviceInfo& gpu : reply.devices) {
                gpu.state = stateOfGpu(gpu.uuid);
            }
        } catch (const std::runtime_error& error) {
            reply.whyNoGpu = error.what();
            reply.hasUnusableGpu = isGpuPresent();
        }
        try {
            reply.devices.push_back(describeCpu());
        } catch (const std::runtime_error& error) {
            reply.whyNoCpu = error.what();
        }
        return reply;
    }

    WorkerReply operator()(const BuildRequest& request) const {
        return build(request.target, request.source);
    }

    WorkerReply operator()(MeasureRequest& request) {
        try {
            if (!device_) {
                if (request.deviceUuid.starts_with("cpu")) {
                    device_ = openCpu();
                } else {
                    watch_.emplace(request.deviceUuid);
                    device_ = openGpu(request.deviceUuid);
                }
                harness_ = std::make_unique<Harness>(*device_);
                deviceUuid_ = request.deviceUuid;
            }
            require(request.deviceUuid == deviceUuid_, "a worker was asked to use a second device");
            if (!testbed_ || testbed_->workload() != request.workload) {
                testbed_.reset();
                testbed_ = std::make_unique<Testbed>(*device_, *harness_, std::move(request.workload));
            }
            MeasureReply reply{
                .timer = device_->timer().name(),
                .reports = testbed_->measure(request.candidates, request.sampling, request.returnMemory)};
            reply.disturbance = request.sampling.fewest > 0 ? disturbance() : "";
            if (std::ranges::any_of(reply.reports,
                                    [](const auto& each) { return anyWrong(each.comparisons); })) {
                reply.isIntact = startAfresh();
            }
            reply.isIntact = reply.isIntact && request.sampling.probe == Probe::None;
            return reply;
        } catch (const DeviceError& error) {
            return MeasureReply{.status = error.status(),
                                .message = error.what(),
                                .isIntact = error.status() == TrialStatus::LaunchError && startAfresh()};
        } catch (const std::bad_alloc&) {
            return MeasureReply{.status = TrialStatus::OutOfMemory,
                                .message = "the worker ran out of host memory",
                                .isIntact = false};
        } catch (const std::exception& error) {
            return MeasureReply{
                .status = TrialStatus::LaunchError, .message = error.what(), .isIntact = false};
        }
    }

private:
    /// Asking can take longer than a trial, so an answer holds for a moment.
    std::string disturbance() {
        const auto now = std::chrono::steady_clock::now();
        if (watch_ && now - lastAsked_ > std::chrono::milliseconds(250)) {
            disturbance_ = watch_->disturbance();
            lastAsked_ = std::chrono::steady_clock::now();
        }
        return disturbance_;
    }

    /// A kernel that is wrong may have written over its inputs, so they are made again. On the host it may
    /// have written over the worker. Returns whether the worker can go on.
    bool startAfresh() {
        testbed_.reset();
        if (!harness_ || device_->target().isCpu()) {
            return false;
        }
        try {
            device_->download(device_->allocate(1).get(), 1);
            return true;
        } catch (const DeviceError&) {
            return false;
        }
    }

    std::string deviceUuid_;
    std::optional<DisturbanceWatch> watch_;
    std::string disturbance_;
    std::chrono::steady_clock::time_point lastAsked_;
    std::unique_ptr<Device> device_;
    std::unique_ptr<Harness> harness_;
    std::unique_ptr<Testbed> testbed_;
};

/// A kernel that never ends would otherwise keep the worker, and its GPU, after the front is gone.
void endWithReader(int output) {
    std::thread([output] {
        pollfd waiting{output, 0, 0};
        while (::poll(&waiting, 1, -1) <= 0) {
        }
        abandonCpuBuild();
        if (::getpgrp() == ::getpid()) {
            ::kill(0, SIGKILL); // With any compiler that we started.
        }
        ::_exit(0);
    }).detach();
}

} // namespace

void serve(int input, int output) {
    endWithReader(output);
    Server server;
    while (const auto frame = readFrame(input)) {
        WorkerRequest request = decodeRequest(*frame);
        if (!writeFrame(output, encode(std::visit(server, request)))) {
            return;
        }
    }
}

} // namespace fusebench
