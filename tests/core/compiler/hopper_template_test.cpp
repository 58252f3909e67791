// Hopper's matmul template, and the library's algorithms as a kernel's configs.
#include "core/support/containers.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

struct Case {
    const char* name;
    const char* parameters;
    std::vector<std::string> statements;
};

// Every size is ragged. The first two have several tiles for each multiprocessor.
const std::vector<Case> cases{
    {"bias_and_two_outputs",
     R"(a: "bf16[2600, 200]", b: "bf16[3336, 200]", c: "bf16[3336]")",
     {"t = aten.t.default(b)", "mm = aten.addmm.default(c, a, t)", "y = aten.tanh.default(mm)",
      "return (mm, y)"}},
    {"column_sums",
     R"(a: "bf16[2500, 584]", b: "bf16[584, 2824]", x: "bf16[2500, 2824]")",
     {"mm = aten.mm.default(a, b)", "y = aten.mul.Tensor(mm, x)", "s = aten.sum.dim_IntList(y, [0])",
      "return (y, s)"}},
    {"both_turned",
     R"(a: "f16[328, 264]", b: "f16[200, 328]")",
     {"s = aten.t.default(a)", "t = aten.t.default(b)", "mm = aten.mm.default(s, t)", "return (mm,)"}},
    {"row_sums_of_turned_slices",
     R"(a: "f16[3, 140, 160]", b: "f16[140, 264]")",
     {"u = aten.slice.Tensor(a, 2, 16, 152)", "s = aten.permute.default(u, [0, 2, 1])",
      "e = aten.expand.default(b, [3, 140, 264])", "mm = aten.bmm.default(s, e)", "y = aten.relu.default(mm)",
      "r = aten.sum.dim_IntList(y, [2])", "return (r, y)"}},
};

Compilation compiled(const Case& each,
                     const std::string& settings = "force_template=on dependent_launch=on") {
    return compile(graphOf(each.parameters, each.statements), with(settings));
}

/// The start, the one whose tile is handed over in two parts, and some from all over the space.
std::vector<Config> configsToTry(const Tunable& kernel, size_t number) {
    std::vector<Config> configs{kernel.start,
                                Config::parse("BLOCK_M=128 BLOCK_N=256 CLUSTER=2 epilogue_warps=3")};
    for (std::mt19937 random(static_cast<unsigned>(kernel.identity[0])); configs.size() < number;) {
        Config config;
        for (const Field& field : kernel.space.fields) {
            config =
                config.with(field.name, std::uniform_int_distribution(field.minimum, field.maximum)(random));
        }
        if (kernel.space.allows(config)) {
            addOnce(configs, config);
        }
    }
    return configs;
}

class HopperTemplate : public ::testing::TestWithParam<Case> {};

TEST_P(HopperTemplate, BuildsWithoutSerialisingItsMultiplications) {
    if (!hasNvrtc()) {
        GTEST_SKIP() << "no NVRTC";
    }
    const Compilation compilation = compiled(GetParam());
    ASSERT_EQ(compilation.plan.calls.size(), 1U);
    const Tunable kernel = tunableKernel(compilation, 0, {"sm_90"});
    EXPECT_TRUE(kernel.start.find("epilogue_warps"));
    EXPECT_FALSE(tunableKernel(compilation, 0, {"sm_80"}).start.find("epilogue_warps"));
    for (const Config& config : configsToTry(kernel, 3)) {
        const Routine routine = kernel.candidate(config);
        const auto reply = std::get<BuildReply>(Worker().ask(BuildRequest{{"sm_90"}, routine.text()}, 60));
        ASSERT_EQ(reply.status, BuildReply::Status::Built) << reply.log;
        // With fewer at its launch, a warp would wait for registers for ever.
        const std::string assumed =
            "registersAtLaunch = " + std::to_string(reply.resources.at(kernel.name).registers.value());
        EXPECT_TRUE(reply.ptx.find("setmaxnreg") == std::string::npos ||
                    routine.text().find(assumed) != std::string::npos);
        EXPECT_THAT(reply.log, ::testing::Not(::testing::HasSubstr("Performance Loss")));
    }
}

TEST_P(HopperTemplate, MatchesTheReferenceWithRandomConfigs) {
    SKIP_WITHOUT_GPU();
    Machine machine(MachineKind::Gpu);
    const Compilation compilation = compiled(GetParam());
    const Tunable kernel = tunableKernel(compilation, 0, machine.target());
    for (const Config& config : configsToTry(kernel, 8)) {
        const auto comparisons = machine.check(kernel, config);
        EXPECT_EQ(describeWrong(comparisons), "") << config.toString();
        EXPECT_EQ(combine(comparisons).unbounded, 0);
    }
}

INSTANTIATE_TEST_SUITE_P(All, HopperTemplate, ::testing::ValuesIn(cases),
                         [](const auto& each) { return each.param.name; });

class LibraryKernel : public ::testing::TestWithParam<MachineKind> {};

TEST_P(LibraryKernel, MatchesTheReferenceWithEachAlgorithm) {
    if (GetParam() == MachineKind::Gpu) {
        SKIP_WITHOUT_GPU();
    }
    const Compilation compilation =
        compiled({"",
                  R"(a: "bf16[72, 520]", b: "bf16[48, 512]", c: "bf16[48]")",
                  {"s = aten.slice.Tensor(a, 1, 8, 520)", "t = aten.t.default(b)",
                   "mm = aten.addmm.default(c, s, t)", "u = aten.t.default(s)",
                   R"(wide: "f32[512, 512]" = aten.mm.dtype(u, s, torch.float32))", "return (mm, wide)"}},
                 "tune_library=on");
    ASSERT_EQ(compilation.plan.kernels.size(), 2U);
    EXPECT_THAT(compilation.plan.kernels, ::testing::Each(::testing::Field(&Kernel::kind, "library")));
    Machine machine(GetParam());
    std::vector<Config> configs = machine.defaultConfigs(compilation);
    for (int64_t algorithm = 0; algorithm < (GetParam() == MachineKind::Gpu ? 8 : 1); ++algorithm) {
        std::ranges::for_each(configs, [&](Config& config) { config = config.with("algorithm", algorithm); });
        EXPECT_EQ(describeWrong(machine.check(compilation, configs).comparisons), "") << algorithm;
    }
}

INSTANTIATE_TEST_SUITE_P(On, LibraryKernel, ::testing::Values(MachineKind::Cpu, MachineKind::Gpu),
                         [](const auto& each) { return nameOf(each.param); });

} // namespace
} // namespace fusebench::testing
