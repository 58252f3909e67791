#include "core/formats/profile/kineto.h"

#include "core/support/error.h"
#include "core/support/text.h"
#include "tests/helpers/profile_text.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

class Kineto : public ::testing::Test, protected ProfileText {
protected:
    /// A wrapper that runs one generated kernel, and a matmul that first clears its workspace.
    void callRegion(double start, double kernelUs) {
        op("Torch-Compiled Region: 0/1", start, 50);
        op("## Call CompiledFxGraph fkey ##", start + 1, 40);
        op("triton_poi_fused_mm_0", start + 2, 5, R"("num_warps": 4, "kernel_kwargs": "XBLOCK=8")");
        op("aten::mm", start + 10, 20);
        launch("triton_", start + 3, start + 5, kernelUs, "kernel",
               fmt::format(R"(, "device": 1, "registers per thread": 24, "grid": [{}, 1, 1])", kernelUs));
        launch("Memset (Device)", start + 11, start + 20, 1, "gpu_memset", R"(, "device": 1)");
        launch("unheard_of", start + 12, start + 21, 30, "kernel", R"(, "device": 1)");
    }

    /// Reads in pieces that end anywhere.
    Profile read(std::string_view bytes) {
        const auto some = [&](char* buffer, size_t room) {
            const size_t copied = bytes.copy(buffer, std::min<size_t>(room, 7));
            bytes.remove_prefix(copied);
            return copied;
        };
        InputFile file("trace.json", std::nullopt, some);
        return readProfile(file, job);
    }

    static auto launchesOf(const ProfiledRegion& region) {
        std::vector<std::pair<std::string, double>> launches;
        for (const RegionLaunch& each : region.launches) {
            launches.emplace_back(each.name, each.timeUs);
        }
        return launches;
    }

    static std::array<double, 7> partsOf(const ProfiledStep& step) {
        return {step.spanUs,          step.generatedUs, step.matmulUs, step.attentionUs,
                step.communicationUs, step.eagerUs,     step.idleUs};
    }

    std::vector<std::string> warnings;
    Job job{.warn = [this](const std::string& warning) { warnings.push_back(warning); }};
};

TEST_F(Kineto, FoldsARegionsCallsAndSumsEachLaunch) {
    callRegion(100, 2);
    callRegion(200, 9);
    callRegion(300, 3);
    const Profile profile = read("\xEF\xBB\xBF"
                                 R"({"deviceProperties": [{"id": 0, "name": "A"}, {"id": 1, "name": "B"}],
                                     "traceEvents": )" +
                                 text() + R"(, "distributedInfo": {"rank": 3}})");
    EXPECT_EQ(profile.gpuName, "B");
    EXPECT_EQ(profile.rank, 3);
    ASSERT_EQ(profile.regions.size(), 1U);
    EXPECT_EQ(profile.regions[0].name, (RegionName{"fkey", "0/1", false}));
    EXPECT_EQ(profile.regions[0].calls, 3);
    EXPECT_THAT(launchesOf(profile.regions[0]),
                ElementsAre(Pair("triton_poi_fused_mm_0", 3), Pair("aten::mm", 31)));

    ASSERT_EQ(profile.kernels.size(), 3U);
    EXPECT_EQ(profile.kernels[0].category, WorkCategory::Matmul);
    const ProfiledKernel& kernel = profile.kernels[1];
    EXPECT_EQ(kernel.op, "triton_poi_fused_mm_0");
    EXPECT_THAT((std::array{kernel.totalUs, kernel.medianUs, kernel.minimumUs, kernel.maximumUs}),
                ElementsAre(14, 3, 2, 9));
    EXPECT_EQ(kernel.launch.registers, 24);
    EXPECT_EQ(kernel.launch.kernelKwargs, "XBLOCK=8");
    EXPECT_FALSE(kernel.launch.grid) << "it differs between the runs";
    EXPECT_FALSE(kernel.launch.sharedBytes);

    ASSERT_EQ(profile.steps.size(), 1U);
    EXPECT_FALSE(profile.steps[0].number);
    EXPECT_THAT(partsOf(profile.steps[0]), ElementsAre(251, 14, 90, 0, 0, 3, 144));
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Kineto, NamesTheGpuThoughItsNumberIsNotListed) {
    callRegion(0, 2);
    EXPECT_EQ(
        read(R"({"deviceProperties": [{"id": 0, "name": "A"}], "traceEvents": )" + text() + "}").gpuName,
        "A");
}

TEST_F(Kineto, StepsFollowTheirWorkAndCountOverlapOnce) {
    event("user_annotation", "ProfilerStep#4", 0, 10);
    event("user_annotation", "ProfilerStep#5", 10, 10);
    event("user_annotation", "ProfilerStep#6", 20, 1);
    event("kernel", "left_from_warm_up", 1, 3, R"("correlation": 999)");
    launch("sm90_gemm", 1, 5, 20);
    launch("ncclDevKernel_AllReduce", 2, 15, 25);
    launch("flash_fwd_kernel", 11, 42, 8);
    launch("Memcpy DtoH", 12, 50, 2, "gpu_memcpy");
    const Profile profile = read(text());
    ASSERT_EQ(profile.steps.size(), 2U);
    EXPECT_EQ(profile.steps[1].number, 5);
    EXPECT_THAT(partsOf(profile.steps[0]), ElementsAre(36, 0, 20, 0, 15, 0, 1));
    EXPECT_THAT(partsOf(profile.steps[1]), ElementsAre(12, 0, 0, 8, 0, 2, 2));
}

TEST_F(Kineto, BackwardTakesItsForwardsCompileId) {
    thread = 2;
    op("CompiledFunctionBackward", 100, 50, R"("Sequence number": 7)");
    op("## Call CompiledFxGraph None ##", 101, 40);
    op("aten::sum", 102, 5, R"("External id": 12.0)");
    event("kernel", "reduce", 110, 4, R"("External id": 12, "correlation": 900)");
    thread = 1;
    op("Torch-Compiled Region: 2/0", 0, 50);
    op("CompiledFunction", 1, 40, R"("Sequence number": 7)");
    const Profile profile = read(text());
    ASSERT_EQ(profile.regions.size(), 1U);
    EXPECT_EQ(profile.regions[0].name, (RegionName{"", "2/0", true}));
    EXPECT_THAT(launchesOf(profile.regions[0]), ElementsAre(Pair("aten::sum", 4)));
}

TEST_F(Kineto, AGraphBreaksEagerOpsAreInNoRegion) {
    callRegion(0, 2);
    op("aten::relu", 44, 4);
    op("aten::clamp_min", 45, 2);
    launch("elementwise", 45.5, 60, 500);
    const Profile profile = read(text());
    EXPECT_EQ(profile.kernels.at(0).op, "aten::relu");
    EXPECT_FALSE(profile.kernels.at(0).region);
    EXPECT_EQ(profile.regions.at(0).launches.size(), 2U);
}

TEST_F(Kineto, WithoutADeviceTheHostsOpsAreTheWork) {
    op("## Call CompiledFxGraph fkey ##", 0, 100);
    op("aten::addmm", 10, 30);
    op("aten::copy_", 11, 5);
    EXPECT_THAT(partsOf(read(text()).steps.at(0)), ElementsAre(100, 70, 30, 0, 0, 0, 0));

    op("graph_0_cpp_fused_gelu_0", 50, 20);
    const Profile profile = read(text());
    EXPECT_TRUE(profile.hostOnly);
    EXPECT_THAT(launchesOf(profile.regions.at(0)),
                ElementsAre(Pair("aten::addmm", 30), Pair("cpp_fused_gelu_0", 20)));
    EXPECT_THAT(partsOf(profile.steps.at(0)), ElementsAre(70, 20, 30, 0, 0, 0, 20));
}

TEST_F(Kineto, ACutTraceKeepsOnlyWholeStepsAndCalls) {
    event("user_annotation", "ProfilerStep#1", 0, 100);
    event("user_annotation", "ProfilerStep#2", 100, 100);
    callRegion(0, 2);
    callRegion(100, 2);
    const std::string whole = text();
    const Profile profile = read(whole.substr(0, whole.size() - 30));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("trace.json:22: the profile is cut off")));
    EXPECT_EQ(profile.steps.size(), 1U);
    ASSERT_EQ(profile.regions.size(), 1U);
    EXPECT_EQ(profile.regions[0].calls, 1);
    EXPECT_THROW(read(whole.substr(0, 30)), InputError);
}

TEST_F(Kineto, EventsMayStraddleBuffers) {
    constexpr int runs = 8000;
    for (int run = 0; run < runs; ++run) {
        launch(R"(k<\"}\u00e9>)", 1.7e15 + run, 1.7e15 + run, 0.125);
    }
    ASSERT_GT(text().size(), size_t{2} << 20);
    const ProfiledKernel kernel = read(text()).kernels.at(0);
    EXPECT_EQ(kernel.name, "k<\"}é>");
    EXPECT_EQ(kernel.totalUs, runs * 0.125);
    *job.stop = true;
    EXPECT_THROW(read(text()), Stopped);
}

TEST_F(Kineto, IsToldFromOtherJson) {
    callRegion(0, 2);
    EXPECT_TRUE(isKinetoTrace(text()));
    EXPECT_TRUE(isKinetoTrace("\n { \"schemaVersion\": 1, \"deviceProperties\": ["));
    EXPECT_FALSE(isKinetoTrace(R"([{"name": "dynamo", "ph": "B", "cat": "dynamo_timed"}])"));
    EXPECT_FALSE(isKinetoTrace(""));
}

} // namespace
} // namespace fusebench::testing
