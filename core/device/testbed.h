// One workload on a device: its data, what the reference made of it, and the checking and timing
// of candidates on that data.
#pragma once

#include "core/device/harness.h"
#include "core/device/loaded_routine.h"

namespace fusebench {

class Testbed {
public:
    /// Makes the inputs, and runs the reference if there is one.
    Testbed(Device& device, Harness& harness, Workload workload);

    const Workload& workload() const { return workload_; }

    std::vector<CandidateReport> measure(const std::vector<Routine>& candidates, const Sampling& sampling,
                                         bool returnMemory);

private:
    void runReference(const Routine& reference);
    void restoreMutated();
    CandidateReport check(LoadedRoutine& candidate, bool returnMemory);
    /// Adds `rounds` samples to each candidate's report.
    void sample(const std::vector<std::pair<LoadedRoutine*, CandidateReport*>>& candidates, CachePolicy cache,
                int rounds);

    Device& device_;
    Harness& harness_;
    Workload workload_;
    std::vector<Memory> buffers_;   ///< The arguments, then the fault flag.
    std::vector<Memory> originals_; ///< Of the mutated arguments.
    std::vector<Memory> expected_;
    std::vector<Memory> slacks_;
    Memory cacheFiller_;
};

} // namespace fusebench
