// A decoder's layer at a few rows: sums or templates in place of matmuls, whose launches depend on one
// another.
#include "core/support/containers.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

const char* const backendsSettings =
    "few_rows=on dependent_launch=on shared_launch=on norm_prologue=on force_template=on tune_library=on";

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

const std::vector<std::string> rootMeanSquare{
    "square = aten.mul.Tensor(x, x)", "mean = aten.mean.dim(square, [1], True)",
    "scale = aten.rsqrt.default(mean)", "scaled = aten.mul.Tensor(x, scale)"};
const std::vector<std::string> standardScore{
    "moments = aten.var_mean.correction(x, [1], correction = 0, keepdim = True)",
    "variance = moments[0]",
    "mean = moments[1]",
    "scale = aten.rsqrt.default(variance)",
    "centred = aten.sub.Tensor(x, mean)",
    "scaled = aten.mul.Tensor(centred, scale)"};

/// A norm, two projections of it, and then `rest`.
Compilation normedProjections(const char* type, int rows, int length, std::vector<std::string> statements,
                              const std::vector<std::string>& rest = {"return (q, k)"},
                              const PlanInputs& inputs = with(backendsSettings)) {
    append(statements,
           std::vector<std::string>{"normed = aten.mul.Tensor(scaled, gain)", "tq = aten.t.default(wq)",
                                    "q = aten.mm.default(normed, tq)", "tk = aten.t.default(wk)",
                                    "k = aten.mm.default(normed, tk)"});
    append(statements, rest);
    const std::string parameters =
        fmt::format(R"(x: "{0}[{1}, {2}]", gain: "{0}[{2}]", wq: "{0}[{2}, {2}]", wk: "{0}[131, {2}]")", type,
                    rows, length);
    return compile(graphOf(parameters, statements), inputs);
}

bool hasPrologue(const Compilation& compilation) {
    return std::ranges::any_of(compilation.kernels,
                               [](const auto& each) { return each->prologue != nullptr; });
}

TEST(NormPrologue, JoinsTheProductsOfOneRow) {
    const Plan plan = normedProjections("bf16", 1, 256, rootMeanSquare).plan;
    ASSERT_EQ(plan.calls.size(), 1U);
    EXPECT_THAT(plan.kernels[0].shape, ::testing::EndsWith("in 2 parts, after a prologue"));
    EXPECT_EQ(decisionBy(plan, "norm_prologue").first, "normed");
    EXPECT_EQ(layerOf(1).plan.kernels[0].shape, "720896 elements in 1 part, after a prologue");
}

TEST(NormPrologue, ItsVectorIsNotRestrictedInTheParts) {
    const Compilation compilation = normedProjections("bf16", 1, 256, rootMeanSquare, {"return (q,)"},
                                                      with("few_rows=on norm_prologue=on"));
    const Target target{"sm_80"};
    const std::string source(
        kernelRoutine(compilation, 0, target, defaultConfig(compilation, 0, target)).text());
    EXPECT_THAT(source, ::testing::HasSubstr("const bf16* __restrict__ in_wq"));
    EXPECT_THAT(source, ::testing::HasSubstr("const bf16* in_normed"));
}

TEST(NormPrologue, IsLeftOutWhereItIsWrongOrSlow) {
    const auto hasOneBefore = [](const std::vector<std::string>& rest) {
        return hasPrologue(normedProjections("bf16", 1, 256, rootMeanSquare, rest));
    };
    EXPECT_TRUE(hasOneBefore({"return (q, k, normed)"}));
    EXPECT_FALSE(hasOneBefore({"return (q, k, scale)"}));
    EXPECT_FALSE(hasOneBefore({"copy_ = aten.copy_.default(x, q)", "return (k,)"}));
    EXPECT_FALSE(hasOneBefore({"y = aten.add.Tensor(q, normed)", "return (y, k)"}));
    EXPECT_FALSE(hasPrologue(normedProjections("bf16", 2, 256, rootMeanSquare)));
    EXPECT_FALSE(hasPrologue(normedProjections("bf16", 1, 8192, rootMeanSquare)));
    PlanInputs split = with(backendsSettings);
    split.split = {{"normed", "q"}};
    for (const PlanInputs& inputs : {split, with("few_rows=on shared_launch=on")}) {
        EXPECT_FALSE(
            hasPrologue(normedProjections("bf16", 1, 256, rootMeanSquare, {"return (q, k)"}, inputs)));
    }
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
        for (int turn = 0; turn < (GetParam() == MachineKind::Cpu ? 1 : 4); ++turn) {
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

TEST_P(DecodingProjections, MatchTheReferenceAfterAPrologue) {
    int seed = 0;
    for (const Compilation& compilation :
         {normedProjections("bf16", 1, 256, rootMeanSquare, {"return (q, k, normed)"}),
          normedProjections("f32", 1, 168, standardScore), normedProjections("f16", 1, 328, standardScore)}) {
        ASSERT_TRUE(hasPrologue(compilation)) << seed;
        checkRandomConfigs(compilation, seed++);
        Machine machine(GetParam());
        EXPECT_EQ(describeWrong(machine.check(tunableKernel(compilation, 0, machine.target()))), "");
    }
}

INSTANTIATE_TEST_SUITE_P(On, DecodingProjections,
                         ::testing::Values(MachineKind::Cpu, MachineKind::EmulatedCuda, MachineKind::Gpu),
                         [](const auto& each) { return nameOf(each.param); });
INSTANTIATE_TEST_SUITE_P(On, Decoding, ::testing::Values(MachineKind::Cpu, MachineKind::Gpu),
                         [](const auto& each) { return nameOf(each.param); });

} // namespace
} // namespace fusebench::testing
