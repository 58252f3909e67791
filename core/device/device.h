// What the worker needs of a device. There are two: the host's CPU, and a CUDA GPU.
#pragma once

#include "core/protocol/messages.h"

#include <memory>
#include <stdexcept>

namespace fusebench {

/// A failure that ends a request, and that the tuner records with its kind.
class DeviceError : public std::runtime_error {
public:
    DeviceError(TrialStatus status, const std::string& message)
        : std::runtime_error(message), status_(status) {}
    TrialStatus status() const { return status_; }

private:
    TrialStatus status_;
};

/// Device memory, aligned to at least 256 bytes. It is freed with its last owner.
using Memory = std::shared_ptr<void>;

/// A loaded binary.
class Module {
public:
    virtual ~Module() = default;
    /// `pointers` has each argument's address, or its bits. It may return before the kernel ends.
    virtual void launch(const Launch& launch, std::vector<void*> pointers) = 0;
    virtual std::optional<double> occupancy(const Launch& launch) = 0;
};

/// Times groups of launches on the device itself. Copies and fills between groups are not counted.
class Timer {
public:
    virtual ~Timer() = default;
    virtual std::string name() const = 0;
    /// Calls `issue(i)` for i in [0, samples), each after `prepare(i)`, and returns each group's time in µs.
    /// `issue` returns the launches that it made.
    virtual std::vector<double> time(int samples, const std::function<void(int)>& prepare,
                                     const std::function<const std::vector<Launch>&(int)>& issue) = 0;
    /// Does the work, and returns what time() needs as Launch::libraryKernels.
    virtual int countKernels(const std::function<void()>& work) {
        work();
        return 1;
    }
};

class Device {
public:
    virtual ~Device() = default;

    virtual Target target() const = 0;
    virtual Timer& timer() = 0;
    virtual std::unique_ptr<Module> load(const std::string& binary) = 0;

    /// What runs the launches that have a Gemm. Throws DeviceError if the device's library is missing.
    virtual Module& matmulLibrary() = 0;

    virtual Memory allocate(int64_t bytes) = 0;
    /// Pinned host memory that kernels, fill() and copy() can use. Null if the device is the host.
    virtual Memory allocateOnHost(int64_t bytes) = 0;
    /// By the device's own count, which other programs change too.
    virtual int64_t freeBytes() = 0;
    /// By our own.
    virtual int64_t allocatedBytes() const = 0;
    virtual void fill(void* to, unsigned char byte, int64_t bytes) = 0;
    virtual void copy(void* to, const void* from, int64_t bytes) = 0;
    virtual void upload(void* to, std::string_view bytes) = 0;
    /// Waits for all launches first, and reports their faults.
    virtual std::string download(const void* from, int64_t bytes) = 0;

    /// The size of the cache that a cold measurement must empty.
    virtual int64_t cacheBytes() const = 0;

    /// Of the longest kernel that `launch` starts. Both functions are called once for each pass.
    virtual Counters readCounters(const std::function<void()>& /*prepare*/,
                                  const std::function<void()>& /*launch*/) {
        throw DeviceError(TrialStatus::TimerError, "only a GPU has counters");
    }
    /// Of the kernels that it loads, which must stay loaded until this returns.
    virtual std::vector<StallSamples> sampleStalls(const std::function<void()>& /*loadAndLaunch*/) {
        return {};
    }
};

} // namespace fusebench
