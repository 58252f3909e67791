// Runs compiled plans for tests: on the cpu device, as CUDA emulated on the host, or on a GPU.
#pragma once

#include "core/compiler/executable.h"
#include "core/tuning/bench.h"

#include <gtest/gtest.h>
#include <random>

namespace fusebench::testing {

enum class MachineKind : std::uint8_t { Cpu, EmulatedCuda, Gpu };

constexpr auto enumNames(MachineKind) {
    return std::array{"cpu", "emulated_cuda", "gpu"};
}

std::optional<DeviceInfo> firstGpu();
bool hasNvrtc();

class Machine {
public:
    /// Emulated CUDA traps on undefined behaviour.
    explicit Machine(MachineKind kind);
    ~Machine();
    Machine(const Machine&) = delete;
    Machine& operator=(const Machine&) = delete;

    /// What the kernels are generated for.
    Target target() const;
    std::vector<Config> defaultConfigs(const Compilation& compilation) const;

    NamedTensors run(const Compilation& compilation, const NamedTensors& inputs);

    struct Checked {
        std::vector<Comparison> comparisons;
        NamedTensors before; ///< Has the inputs.
        NamedTensors after;
    };
    /// On seeded data, against the fp64 reference.
    Checked check(const Compilation& compilation, const std::vector<Config>& configs);
    /// One step on its own, with its starting config unless another is given.
    std::vector<Comparison> check(const Tunable& step, const std::optional<Config>& config = {});

private:
    CandidateReport measure(const Workload& workload, const Routine& routine);

    MachineKind kind_;
    BuildPool pool_;
    Bench bench_;
};

/// A few steps from the start, to wherever the space allows.
Config randomConfig(const Tunable& kernel, std::mt19937& random);

/// Same names, dtypes and shapes. Integers are equal; floats are within a few roundings of their
/// dtype, measured against the element and the tensor's typical size.
::testing::AssertionResult tensorsMatch(const NamedTensors& actual, const NamedTensors& expected);

} // namespace fusebench::testing

#define SKIP_WITHOUT_GPU()                                                                                   \
    if (!::fusebench::testing::firstGpu()) {                                                                 \
        GTEST_SKIP() << "there is no GPU";                                                                   \
    }
