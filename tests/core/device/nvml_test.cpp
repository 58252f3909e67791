#include "core/device/nvml.h"
#include "core/support/files.h"
#include "core/support/process.h"
#include "tests/helpers/machine.h"

#include <dlfcn.h>
#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

// The loader takes a library that is loaded already for any of its name.
TEST(Nvml, TellsOfOtherProgramsAndOfThrottling) {
    if (firstGpu()) {
        GTEST_SKIP() << "the mock would stand in for the driver's library";
    }
    const TemporaryFolder folder;
    writeFile(folder.path() / "mock.cpp", R"(#include <cstring>
        using Wide = unsigned long long;
        struct Process { unsigned id; Wide bytes; unsigned instances[2]; };
        struct Sample { unsigned id; Wide time; unsigned percent[4]; };
        extern "C" {
        unsigned processes = 1, strangersPercent = 0, clockReasons = 0x05;
        int nvmlInit_v2() { return 0; }
        int nvmlDeviceGetHandleByUUID(const char* uuid, const char** device) { *device = "0"; return strcmp(uuid, "GPU-a"); }
        int nvmlDeviceGetMemoryInfo(void*, Wide* memory) { memory[2] = 5; return 0; }
        int nvmlDeviceGetUtilizationRates(void*, unsigned*) { return 3; }
        int nvmlDeviceGetCurrentClocksEventReasons(void*, Wide* reasons) { *reasons = clockReasons; return 0; }
        int nvmlSystemGetProcessName(unsigned id, char* name, unsigned) { return id == 7 ? !strcpy(name, "/bin/python") : 6; }
        int nvmlDeviceGetComputeRunningProcesses_v3(void*, unsigned* count, Process* list) {
            *count = processes; list[0] = {7, 1 << 30}; list[1] = {8, ~0ULL}; return 0; }
        int nvmlDeviceGetProcessUtilization(void*, Sample* list, unsigned* count, Wide) {
            *count = 2; list[0] = {7, 1, strangersPercent}; list[1] = {8, 1, 90}; return 0; }
        })");
    ASSERT_EQ(runCommand({"c++", "-shared", "-fPIC", "-Wl,-soname,libnvidia-ml.so.1",
                          folder.path() / "mock.cpp", "-o", folder.path() / "mock.so"})
                  .status,
              0);
    void* mock = ::dlopen((folder.path() / "mock.so").c_str(), RTLD_NOW);
    ASSERT_NE(mock, nullptr);
    const auto set = [&](const char* name, unsigned value) {
        *static_cast<unsigned*>(::dlsym(mock, name)) = value;
    };
    DisturbanceWatch watch("GPU-a");
    set("processes", 2); // The second is ours.
    const GpuState state = stateOfGpu("GPU-a");
    EXPECT_EQ(state.usedBytes, 5);
    EXPECT_EQ(state.load, std::nullopt) << "what a card does not tell is not 0";
    EXPECT_THAT(state.processes, ::testing::ElementsAre("python (7, 1.0 GiB)", "process (8)"));
    EXPECT_EQ(watch.disturbance(), "")
        << "the other program only holds memory, and the power cap is ordinary";
    set("strangersPercent", 40);
    set("clockReasons", 0x4D);
    EXPECT_EQ(watch.disturbance(), "shared with 1 other program and throttled by heat");
    EXPECT_EQ(DisturbanceWatch("GPU-b").disturbance(), "");
}

} // namespace
} // namespace fusebench::testing
