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
        extern "C" {
        int nvmlInit_v2() { return 0; }
        int nvmlDeviceGetHandleByUUID(const char* uuid, const char** device) { *device = "0"; return strcmp(uuid, "GPU-a"); }
        int nvmlDeviceGetMemoryInfo(void*, Wide* memory) { memory[2] = 5; return 0; }
        int nvmlDeviceGetUtilizationRates(void*, unsigned*) { return 3; }
        int nvmlDeviceGetCurrentClocksEventReasons(void*, Wide* reasons) { *reasons = 0x49; return 0; }
        int nvmlSystemGetProcessName(unsigned id, char* name, unsigned) { return id == 7 ? !strcpy(name, "/bin/python") : 6; }
        int nvmlDeviceGetComputeRunningProcesses_v3(void*, unsigned* count, Process* list) {
            *count = 2; list[0] = {7, 1 << 30}; list[1] = {8, ~0ULL}; return 0; }
        })");
    ASSERT_EQ(runCommand({"c++", "-shared", "-fPIC", "-Wl,-soname,libnvidia-ml.so.1",
                          folder.path() / "mock.cpp", "-o", folder.path() / "mock.so"})
                  .status,
              0);
    ASSERT_NE(::dlopen((folder.path() / "mock.so").c_str(), RTLD_NOW), nullptr);
    const GpuState state = stateOfGpu("GPU-a");
    EXPECT_EQ(state.usedBytes, 5);
    EXPECT_EQ(state.load, std::nullopt) << "what a card does not tell is not 0";
    EXPECT_THAT(state.processes, ::testing::ElementsAre("python (7, 1.0 GiB)", "process (8)"));
    EXPECT_EQ(stateOfGpu("GPU-a", true).disturbance(1), "shared with 1 other program and throttled by heat");
    EXPECT_EQ(stateOfGpu("GPU-b").disturbance(1), "");
}

TEST(Nvml, ASecondWorkerOnTheGpuFlagsTheTimesOfTheFirst) {
    SKIP_WITHOUT_GPU();
    EXPECT_GT(firstGpu()->state.usedBytes, 0);
    BuildPool pool;
    Bench first(*firstGpu(), pool);
    Bench second(*firstGpu(), pool);
    second.setup("", CachePolicy::Warm, {});
    EXPECT_THAT(first.measure({}, {}, {CachePolicy::Warm, 1, 1}, {}).disturbance,
                ::testing::HasSubstr("shared with"));
}

} // namespace
} // namespace fusebench::testing
