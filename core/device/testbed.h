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
    using Candidates = std::vector<std::pair<LoadedRoutine*, CandidateReport*>>;

    /// On the device if the budget, which it lowers, and the device have room; else on the host.
    Memory allocateWithin(std::optional<int64_t>& budgetBytes, int64_t bytes);
    void makeArguments();
    void keepExpected();
    void runReference(const Routine& reference);
    void restoreMutated(bool evenUnread);
    /// Puts every argument as it was before any run.
    void reset();
    /// Adds what the work takes of the device's free memory to heldBytes_.
    void counting(const std::function<void()>& allocate);
    CandidateReport check(LoadedRoutine& candidate, bool isReference, bool returnMemory);
    /// Before each timed or counted run.
    void prepareRun(CachePolicy cache);
    CandidateReport probe(const Routine& routine, const Sampling& sampling);
    void sampleWithin(Candidates passed, const Sampling& sampling);
    /// Adds `rounds` samples to each candidate's report.
    void sample(const Candidates& candidates, CachePolicy cache, int rounds);

    Device& device_;
    Harness& harness_;
    Workload workload_;
    std::vector<Memory> buffers_;   ///< The arguments, then the fault flag.
    std::vector<Memory> originals_; ///< Of the mutated arguments.
    std::vector<Memory> expected_;
    std::vector<Memory> slacks_;
    std::vector<Tolerance> tolerances_;
    Memory cacheFiller_;
    std::optional<int64_t> heldBytes_ = 0;
    int64_t referenceBytes_ = 0; ///< Its temporaries, at their most.
    int64_t hostBytes_ = 0;
    bool restoresFromHost_ = false; ///< More than the cache holds.
};

} // namespace fusebench
