// Makes inputs and compares outputs on the device, with the kernels of resources/kernels/harness.cuh.
#pragma once

#include "core/device/device.h"

namespace fusebench {

class Harness {
public:
    explicit Harness(Device& device) : device_(device) {}

    void fill(const Argument& argument, std::uint64_t seed, void* data);
    Comparison compare(const Argument& argument, void* actual, void* expected, void* slacks);

private:
    void launch(const char* entry, const Argument& argument, std::uint64_t seed, std::vector<void*> pointers);
    int64_t threadCount() const;

    Device& device_;
    std::map<DType, std::unique_ptr<Module>> modules_;
};

} // namespace fusebench
