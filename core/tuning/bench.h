// One device with its measuring worker. It runs one request at a time, and replaces the worker
// after anything that may have damaged it.
#pragma once

#include "core/tuning/build_pool.h"
#include "core/tuning/worker.h"

namespace fusebench {

class Bench {
public:
    /// `timeoutSeconds` bounds one request; by default it grows with the data.
    Bench(DeviceInfo device, BuildPool& pool, std::optional<double> timeoutSeconds = {})
        : device_(std::move(device)), pool_(pool), timeoutSeconds_(timeoutSeconds) {}

    const DeviceInfo& device() const { return device_; }
    BuildPool& pool() const { return pool_; }

    /// Opens the device to learn which timer works there. Throws WorkError if it cannot be used.
    Setup setup(const std::string& generator, CachePolicy cache, const Job& job);

    /// `workload` has its reference as source, and `candidates` are built. What a candidate does
    /// wrong is in the reply. Throws WorkError if the data or the reference cannot be made, and
    /// Stopped if the job is stopped before the candidates start.
    MeasureReply measure(const Workload& workload, const std::vector<Routine>& candidates,
                         const Sampling& sampling, const Job& job, bool returnMemory = false);

private:
    void prepare(const Workload& workload, const Job& job);
    double secondsToRun(const Workload& workload, const std::vector<Routine>& routines) const;

    DeviceInfo device_;
    BuildPool& pool_;
    std::optional<double> timeoutSeconds_;
    Worker worker_;
    Workload prepared_;      ///< As it was given.
    MeasureRequest request_; ///< With the same workload, built.
    std::string timer_;
};

/// "3 of 4096 elements of add are wrong, the first at 17". Empty if all are right.
std::string describeWrong(const std::vector<Comparison>& comparisons);

} // namespace fusebench
