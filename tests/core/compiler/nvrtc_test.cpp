// What NVRTC makes of generated code. It needs no GPU.
#include "core/support/resources.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

class Nvrtc : public ::testing::Test {
protected:
    void SetUp() override {
        if (!hasNvrtc()) {
            GTEST_SKIP() << "this build has no CUDA";
        }
    }

    BuiltRoutine build(const Routine& routine, const Target& target = {"sm_90"}) {
        return pool_.build(target, routine, Job());
    }

    Resources resourcesOf(const Graph& graph, const std::optional<Config>& config = {}) {
        const Tunable kernel = tunableKernel(compile(graph, {}), 0, {"sm_90"});
        return build(kernel.candidate(config.value_or(kernel.start))).resources;
    }

private:
    BuildPool pool_;
};

TEST_F(Nvrtc, BuildsPlansAndTheirReferencesForOldAndNewGpus) {
    for (const char* name : {"ops/reductions", "ops/views", "ops/binary", "numerics/layernorm_bf16"}) {
        const Compilation compilation = compile(readGraph(fixture(name) / "fx_graph_readable.py"), {});
        const Executable executable(compilation, {"sm_90"},
                                    Machine(MachineKind::EmulatedCuda).defaultConfigs(compilation));
        EXPECT_EQ(build(executable.routine()).error, "") << name;
        EXPECT_EQ(build(executable.routine(), {"sm_75"}).error, "") << name;
        EXPECT_EQ(build(executable.seededWorkload(0).reference.value()).error, "") << name;
    }
}

TEST_F(Nvrtc, BuildsEveryKindOfKernel) {
    for (const char* name : {"ops/scatters", "ops/positions", "ops/scans", "ops/matmuls", "ops/foreach",
                             "ops/layouts", "ops/gathers", "ops/random_numbers"}) {
        const Compilation compilation =
            compile(readGraph(fixture(name) / "fx_graph_readable.py"), with("force_template=on"));
        const Executable executable(compilation, {"sm_90"},
                                    Machine(MachineKind::EmulatedCuda).defaultConfigs(compilation));
        EXPECT_EQ(build(executable.routine(), {name == std::string("ops/matmuls") ? "sm_75" : "sm_80"}).error,
                  "")
            << name;
    }
    for (const char* name : {"ops/view_scatters", "ops/scans", "ops/positions"}) {
        const Compilation compilation = compile(readGraph(fixture(name) / "fx_graph_readable.py"), {});
        const Executable executable(compilation, {"sm_90"},
                                    Machine(MachineKind::EmulatedCuda).defaultConfigs(compilation));
        EXPECT_EQ(build(executable.seededWorkload(0).reference.value()).error, "") << name;
    }
}

TEST_F(Nvrtc, ATemplateStartsWithoutSpills) {
    const Resources resources =
        resourcesOf(graphOf("a: \"bf16[16384, 128]\", b: \"bf16[128, 2048]\"",
                            {"mm = aten.mm.default(a, b)", "y = aten.relu.default(mm)", "return (y,)"}));
    EXPECT_EQ(resources.spillStoreBytes, 0);
    EXPECT_EQ(resources.stackBytes, 0);
}

TEST_F(Nvrtc, BuildsTheHarness) {
    for (const std::string type : {"bool", "i64", "bf16", "double"}) {
        const std::string source = std::string(resource("kernels/scalar.cuh")) + "using Element = " + type +
                                   ";\n" + std::string(resource("kernels/harness.cuh"));
        EXPECT_EQ(build({{source}, {}, {{.entry = "fill"}}}).error, "") << type;
    }
}

// Triton issue 1756: counting all local memory as spills makes every sine kernel seem to spill.
TEST_F(Nvrtc, TellsSinesStackFromSpills) {
    const Resources sine =
        resourcesOf(graphOf("x: \"f64[4096]\"", {"y = aten.sin.default(x)", "return (y,)"}));
    EXPECT_GT(sine.stackBytes, 0);
    EXPECT_EQ(sine.spillStoreBytes, 0);
    EXPECT_GT(sine.registers, 8);
}

TEST_F(Nvrtc, ReportsTheSpillsOfARowThatDoesNotFitInRegisters) {
    const Graph graph = graphOf("x: \"f32[4096, 16384]\"", {"m = aten.amax.default(x, [1], True)",
                                                            "y = aten.sub.Tensor(x, m)", "return (y,)"});
    const Resources crowded = resourcesOf(graph, Config{{"XBLOCK", 8}, {"num_warps", 32}});
    EXPECT_GT(crowded.spillStoreBytes, 0);
    EXPECT_GT(crowded.spillLoadBytes, 0);
    EXPECT_GT(crowded.sharedBytes, 0);
    EXPECT_EQ(resourcesOf(graph).spillStoreBytes, 0);
}

TEST_F(Nvrtc, ALongRowStartsWithRoomForTwoBlocks) {
    const Graph graph = graphOf("x: \"bf16[512, 24000]\"", {"m = aten.amax.default(x, [1], True)",
                                                            "y = aten.sub.Tensor(x, m)", "return (y,)"});
    const Config start = defaultConfig(compile(graph, {}), 0, {"sm_90"});
    const Resources resources = resourcesOf(graph);
    EXPECT_LE(2 * start["num_warps"] * 32 * resources.registers.value(), 1 << 16);
    EXPECT_EQ(resources.spillStoreBytes, 0);
}

TEST_F(Nvrtc, NamesAnUnknownArchitecture) {
    EXPECT_THAT(messageOf<InputError>([&] { build({{""}, {}, {{}}}, {"sm_13"}); }),
                ::testing::HasSubstr("'sm_13'"));
}

} // namespace
} // namespace fusebench::testing
