// A decoder's layer at a few rows: sums or templates in place of matmuls, whose launches depend on one
// another.
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

const char* const backendsSettings =
    "few_rows=on dependent_launch=on shared_launch=on force_template=on tune_library=on";

/// A norm, a gated pair, a projection with its residual, and a write into a cache.
Compilation layerOf(int rows) {
    const Graph graph = graphOf(
        fmt::format(
            R"(x: "bf16[{0}, 512]", gate: "bf16[1408, 512]", up: "bf16[1408, 512]", down: "bf16[512, 1408]", )"
            R"(cache: "bf16[32, 512]", at: "i64[1]")",
            rows),
        {"wide = prims.convert_element_type.default(x, torch.float32)",
         "square = aten.mul.Tensor(wide, wide)",
         "mean = aten.mean.dim(square, [1], True)",
         "safe = aten.add.Tensor(mean, 1e-06)",
         "scale = aten.rsqrt.default(safe)",
         "scaled = aten.mul.Tensor(wide, scale)",
         "normed = prims.convert_element_type.default(scaled, torch.bfloat16)",
         "g = aten.t.default(gate)",
         "a = aten.mm.default(normed, g)",
         "u = aten.t.default(up)",
         "b = aten.mm.default(normed, u)",
         "open = aten.sigmoid.default(a)",
         "hidden = aten.mul.Tensor(open, b)",
         "d = aten.t.default(down)",
         "projected = aten.mm.default(hidden, d)",
         "y = aten.add.Tensor(x, projected)",
         "first = aten.slice.Tensor(y, 0, 0, 1)",
         "written = aten.index_put.default(cache, [at], first)",
         "copy_ = aten.copy_.default(cache, written)",
         "return (y,)"});
    return compile(graph, with(backendsSettings));
}

/// Queries and keys that are rotated, and keys and values that go into their caches.
Compilation projectionsOf(int rows, const std::string& settings = backendsSettings) {
    const Graph graph = graphOf(
        fmt::format(
            R"(x: "bf16[{}, 256]", wq: "bf16[320, 256]", wk: "bf16[136, 256]", wv: "bf16[144, 256]", )"
            R"(turn: "bf16[{}, 1]", keys: "bf16[8, 136]", values: "bf16[8, 144]", at: "i64[1]")",
            rows, rows),
        {"tq = aten.t.default(wq)", "q = aten.mm.default(x, tq)", "tk = aten.t.default(wk)",
         "k = aten.mm.default(x, tk)", "tv = aten.t.default(wv)", "v = aten.mm.default(x, tv)",
         "q_back = aten.flip.default(q, [1])", "q_turned = aten.mul.Tensor(q_back, turn)",
         "query = aten.add.Tensor(q, q_turned)", "k_back = aten.flip.default(k, [1])",
         "k_turned = aten.mul.Tensor(k_back, turn)", "key = aten.add.Tensor(k, k_turned)",
         "first_key = aten.slice.Tensor(key, 0, 0, 1)",
         "new_keys = aten.index_put.default(keys, [at], first_key)",
         "first_value = aten.slice.Tensor(v, 0, 0, 1)",
         "new_values = aten.index_put.default(values, [at], first_value)",
         "copy_ = aten.copy_.default(keys, new_keys)", "copy__1 = aten.copy_.default(values, new_values)",
         "return (query,)"});
    return compile(graph, with(settings));
}

TEST(SharedLaunch, TakesKernelsThatReadOneTensorAndDoNotWaitForEachOther) {
    const Plan plan = projectionsOf(1).plan;
    ASSERT_EQ(plan.kernels.size(), 2U);
    EXPECT_THAT(plan.kernels[0].shape, ::testing::EndsWith("in 3 parts"));
    EXPECT_THAT(plan.kernels[1].shape, ::testing::EndsWith("in 2 parts"));
    EXPECT_EQ(projectionsOf(1, "few_rows=on").plan.kernels.size(), 5U);
    const auto launchesFor = [](const char* parameters, const char* second) {
        const std::vector<std::string> statements{
            "y = aten.mul.Tensor(a, s)", "back = aten.flip.default(y, [0])", second, "return (y, z)"};
        return planOf(parameters, statements, with("shared_launch=on")).calls.size();
    };
    const char* const small = R"(a: "f32[64, 8]", b: "f32[40, 8]", s: "f32[1]")";
    EXPECT_EQ(launchesFor(small, "z = aten.mul.Tensor(b, s)"), 1U);
    EXPECT_EQ(launchesFor(small, "z = aten.mul.Tensor(b, b)"), 2U);
    EXPECT_EQ(launchesFor(R"(a: "f32[64000, 8]", b: "f32[40, 8]", s: "f32[1]")", "z = aten.mul.Tensor(b, s)"),
              2U);
}

class Decoding : public ::testing::TestWithParam<MachineKind> {
protected:
    void SetUp() override {
        if (GetParam() == MachineKind::Gpu) {
            SKIP_WITHOUT_GPU();
        }
    }

    static void checkRandomConfigs(const Compilation& compilation, int seed) {
        ASSERT_EQ(compilation.plan.libraryCalls(), 0);
        Machine machine(GetParam());
        std::vector<Config> configs = machine.defaultConfigs(compilation);
        std::mt19937 random(seed);
        for (int turn = 0; turn < (GetParam() == MachineKind::Gpu ? 4 : 1); ++turn) {
            EXPECT_EQ(describeWrong(machine.check(compilation, configs).comparisons), "")
                << seed << ", turn " << turn;
            for (int kernel = 0; kernel < count(configs); ++kernel) {
                configs[kernel] = randomConfig(tunableKernel(compilation, kernel, machine.target()), random);
            }
        }
    }
};

using DecodingProjections = Decoding;

TEST_P(Decoding, MatchesTheReferenceWithRandomConfigs) {
    for (const int rows : {1, 3, 7, 16}) {
        const Compilation layer = layerOf(rows);
        EXPECT_EQ(std::ranges::count(layer.plan.kernels, "template", &Kernel::kind), rows > 4 ? 3 : 0);
        checkRandomConfigs(layer, rows);
    }
}

TEST_P(DecodingProjections, MatchTheReferenceInSharedLaunches) {
    for (const int rows : {1, 2}) {
        checkRandomConfigs(projectionsOf(rows), rows);
    }
}

INSTANTIATE_TEST_SUITE_P(On, DecodingProjections,
                         ::testing::Values(MachineKind::Cpu, MachineKind::EmulatedCuda, MachineKind::Gpu),
                         [](const auto& each) { return nameOf(each.param); });
INSTANTIATE_TEST_SUITE_P(On, Decoding, ::testing::Values(MachineKind::Cpu, MachineKind::Gpu),
                         [](const auto& each) { return nameOf(each.param); });

} // namespace
} // namespace fusebench::testing
