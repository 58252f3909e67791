// What shows only while nothing else is on the GPU. ctest runs no other test beside these.
#include "tests/helpers/machine.h"
#include "tests/helpers/tuning_run.h"

namespace fusebench::testing {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;

class AloneOnGpu : public TuningRunTest {
protected:
    void SetUp() override {
        SKIP_WITHOUT_GPU();
        if (!firstGpu().value().state.processes.empty()) {
            GTEST_SKIP() << "another program is on the GPU";
        }
    }
};

// PyTorch issue 129258: cloning mutated inputs inflated the memory peak.
TEST_F(AloneOnGpu, KeepingThePeakSavesTheSizeOfTheCache) {
    const auto peakWith = [&, folder = unpack("kv_cache_update")](const char* flag) {
        succeed({"tune", folder, "--origin", "inductor", "--python", gpuPython(), "--kernel", "*index_put*",
                 "--baseline-only", "--fresh", flag});
        return parseInteger(table("kernels").at(0).at("tuning_peak_bytes")).value();
    };
    const int64_t cloned = peakWith("--no-optimize-mem");
    // The device counts pages of 2 MiB, and a small argument may or may not open one.
    EXPECT_LE(std::abs(cloned - peakWith("--optimize-mem") - (int64_t{512} << 20)), 2 << 20);
}

TEST_F(AloneOnGpu, OfTwoWorkersThatGetOneGpuOnlyOneMeasures) {
    const CommandResult result = start({"tune", model(12), "--launcher", "env", "--workers", "2"}).wait();
    const Json workers = expectComplete(result).at("workers");
    EXPECT_THAT(result.errors, HasSubstr("is the same GPU as worker"));
    EXPECT_EQ(std::max(workers.at(0).at("kernels"), workers.at(1).at("kernels")), 12);
    EXPECT_THAT(lines("trials", {"disturbance"}), Each(Not(HasSubstr("shared"))));
}

TEST_F(AloneOnGpu, OnlyANeighbourThatRunsKernelsDisturbs) {
    const std::string neighbour = write("neighbour.py", R"(import subprocess, sys, time, torch
x = torch.ones(4096, 4096, device="cuda")
torch.cuda.synchronize()
time.sleep(2)
tuning = subprocess.Popen(sys.argv[2:])
while tuning.poll() is None:
    (x @ x).sum().item() if sys.argv[1] == "busy" else time.sleep(0.1)
sys.exit(tuning.returncode)
)");
    const auto disturbancesBeside = [&](const char* kind) {
        const CommandResult result = runCommand({gpuPython(), neighbour, kind, programFolder() / "fusebench",
                                                 "--db", database(), "tune", model(4), "--fresh"});
        EXPECT_EQ(result.status, 0) << result.errors;
        return lines("trials", {"disturbance"});
    };
    EXPECT_THAT(disturbancesBeside("idle"), Each(""));
    EXPECT_THAT(disturbancesBeside("busy"), ::testing::Contains(HasSubstr("shared with 1 other program")));
}

TEST_F(AloneOnGpu, WallTimesAreTakenBeforeTheProfilerSlowsTheProcess) {
    succeed({"capture", "--", "env", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"), gpuPython(),
             fixture("triton/varied.py"), "30", "two_sizes"});
    EXPECT_EQ(table("wall_steps").size(), 4U);
    EXPECT_EQ(table("steps").size(), 10U);
}

} // namespace
} // namespace fusebench::testing
