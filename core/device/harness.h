// Makes inputs and compares outputs on the device, with the kernels of resources/kernels/harness.cuh.
#pragma once

#include "core/device/device.h"

#include <future>

namespace fusebench {

/// How far a value may be from the expected value b: relative * |b| + absolute.
struct Tolerance {
    double relative = 0;
    double absolute = 0;

    static Tolerance sameBits() { return {0, -1}; }
};

class Harness {
public:
    explicit Harness(Device& device);

    void fill(const Argument& argument, std::uint64_t seed, void* data);

    /// What another order of summing, or a rounding that falls the other way, explains in these values.
    Tolerance toleranceFor(const Argument& argument, void* expected);
    /// Each element may be off by its slack or, if there are none, by the tolerance.
    Comparison compare(const Argument& argument, void* actual, void* expected, void* slacks,
                       Tolerance tolerance);

private:
    struct Task;
    struct Findings;

    /// Returns how many blocks it used.
    int64_t launch(const char* entry, const Argument& argument, Task task, std::vector<void*> pointers);
    Findings examine(const Argument& argument, Tolerance tolerance, std::vector<void*> pointers);

    Device& device_;
    std::map<DType, std::unique_ptr<Module>> modules_;
    std::map<DType, std::future<BuildReply>> early_;
    Memory task_;
    Memory findings_;
};

} // namespace fusebench
