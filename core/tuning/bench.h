// One device with its measuring worker. It runs one request at a time, from any thread, and replaces
// the worker after anything that may have damaged it.
#pragma once

#include "core/tuning/build_pool.h"
#include "core/tuning/worker.h"

namespace fusebench {

/// The reference itself made an illegal access, so the data may be at fault.
class ReferenceFaulted : public WorkError {
public:
    using WorkError::WorkError;
};

class Bench {
public:
    /// The device is on the pool's host. `timeoutSeconds` bounds one request; by default it grows with the
    /// data.
    Bench(DeviceInfo device, BuildPool& pool, std::optional<double> timeoutSeconds = {})
        : device_(std::move(device)), pool_(pool), timeoutSeconds_(timeoutSeconds), worker_(pool.host()) {}

    ~Bench() { worker_.dismiss(); }
    Bench(const Bench&) = delete;
    Bench& operator=(const Bench&) = delete;

    const DeviceInfo& device() const { return device_; }
    BuildPool& pool() const { return pool_; }

    /// The worker holds one workload's data. Whoever locks this keeps it from changing between measurements.
    std::recursive_mutex& turn() { return turn_; }

    /// Opens the device to learn which timer works there. Throws WorkError if it cannot be used.
    Setup setup(const std::string& generator, CachePolicy cache, const Job& job);

    /// After a failure: throws DeviceLost if the device can no longer be opened.
    void confirm(const Job& job);

    /// `workload` has its reference as source, and `candidates` are built. What a candidate does
    /// wrong is in the reply. Throws WorkError if the data or the reference cannot be made, and
    /// Stopped if the job is stopped before the candidates start.
    MeasureReply measure(const Workload& workload, const std::vector<Routine>& candidates,
                         const Sampling& sampling, const Job& job, bool returnMemory = false);
    /// Once more, if the times were disturbed. The second reply counts, whatever it says.
    MeasureReply measureUndisturbed(const Workload& workload, const std::vector<Routine>& candidates,
                                    const Sampling& sampling, const Job& job);

private:
    void prepare(const Workload& workload, const Job& job);
    double secondsToRun(const Workload& workload, const std::vector<Routine>& routines) const;

    DeviceInfo device_;
    BuildPool& pool_;
    std::optional<double> timeoutSeconds_;
    std::recursive_mutex turn_;
    Worker worker_;
    std::optional<Workload> prepared_; ///< As it was given.
    MeasureRequest request_;           ///< With the same workload, built.
    std::string timer_;
};

/// "3 of 4096 elements of add differ ..., the first at 17". Empty if all are right.
std::string describeWrong(const std::vector<Comparison>& comparisons,
                          Workload::Check check = Workload::Check::Bounded);

} // namespace fusebench
