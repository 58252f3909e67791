// What is fused, what is not, and the reasons on record.
#include "core/compiler/executable.h"
#include "core/plan/memory.h"
#include "tests/helpers/graphs.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::vector<std::string> centre{"m = aten.mean.dim(x, [1], True)", "y = aten.sub.Tensor(x, m)",
                                      "return (y,)"};

TEST(Schedule, FusesVerticallyAndRecordsTheBytesSaved) {
    const Plan plan = planOf("x: \"f32[256, 512]\"", centre);
    ASSERT_EQ(plan.calls.size(), 1U);
    EXPECT_EQ(plan.kernels[0].bytesMoved, 2 * 256 * 512 * 4);
    EXPECT_EQ(decisionBy(plan, "bytes_saved").bytesSaved, 256 * 512 * 4 + 2 * 256 * 4);
}

TEST(Schedule, FusesHorizontallyOnlyOverSharedData) {
    const std::string parameters = "x: \"f32[64, 64]\", z: \"f32[64, 64]\"";
    const Plan shared = planOf(
        parameters, {"a = aten.sum.dim_IntList(x, [1])", "b = aten.amax.default(x, [1])", "return (a, b)"});
    EXPECT_THAT(decisionBy(shared, "bytes_saved").reason, HasSubstr("horizontally"));
    EXPECT_EQ(planOf(parameters,
                     {"a = aten.sum.dim_IntList(x, [1])", "b = aten.amax.default(z, [1])", "return (a, b)"})
                  .calls.size(),
              2U);
}

TEST(Schedule, StoresAValueAndNotItsWiderCopy) {
    const Plan plan = planOf(
        R"(a: "bf16[8192, 64]", b: "bf16[8192, 64]", c: "bf16[8192, 64]", d: "bf16[8192, 64]")",
        {"ab = aten.add.Tensor(a, b)", "cd = aten.add.Tensor(c, d)", "narrow = aten.add.Tensor(ab, cd)",
         "wide = prims.convert_element_type.default(narrow, torch.float32)",
         "total = aten.sum.dim_IntList(wide, [0])", "top = aten.amax.default(wide, [0])",
         "less = aten.sub.Tensor(wide, total)", "share = aten.div.Tensor(wide, top)",
         "y = aten.add.Tensor(less, share)", "return (y,)"});
    EXPECT_THAT(decisionBy(plan, "recompute_cost").reason, HasSubstr("narrow is stored in place of wide"));
    ASSERT_EQ(plan.kernels.size(), 2U);
    EXPECT_EQ(plan.kernels[1].bytesMoved, 8192 * 64 * (2 + 4) + 2 * 64 * 4);
}

TEST(Schedule, StoresATableOfSinesThatIsBroadcast) {
    const auto planFor = [](const char* parameters, const char* table) {
        return planOf(parameters, {table, "y = aten.mul.Tensor(x, table)", "return (y,)"});
    };
    const char* const heads = R"(x: "bf16[16, 2048, 128]", angles: "f32[2048, 128]")";
    const char* const sines = "table = aten.sin.default(angles)";
    const Plan plan = planFor(heads, sines);
    EXPECT_EQ(plan.kernels.size(), 2U);
    EXPECT_THAT(decisionBy(plan, "recompute_cost").reason, HasSubstr("would be computed 16 times"));
    EXPECT_EQ(planFor(heads, "table = aten.neg.default(angles)").kernels.size(), 1U);
    for (const char* parameters : {R"(x: "bf16[16, 8, 128]", angles: "f32[8, 128]")",
                                   R"(x: "bf16[2, 16384, 128]", angles: "f32[16384, 128]")",
                                   R"(x: "bf16[16, 2048, 128]", angles: "f32[128]")",
                                   R"(x: "bf16[16, 2048, 128]", angles: "f32[16, 2048, 1]")"}) {
        EXPECT_EQ(planFor(parameters, sines).kernels.size(), 1U) << parameters;
    }
}

// PyTorch issue 185534: a heuristic that blocks a gain must be told from a rule of legality.
TEST(Schedule, TellsIllegalFromHeuristicFromForced) {
    const Plan crossing = planOf("x: \"f64[64, 32]\"", {"a = aten.sum.dim_IntList(x, [0])",
                                                        "b = aten.sum.dim_IntList(x, [1])", "return (a, b)"});
    EXPECT_EQ(decisionBy(crossing, "different_reductions").basis, Decision::Class::Illegal);
    EXPECT_EQ(decisionBy(planOf("x: \"f32[2, 4000000]\"", centre), "too_few_rows").basis,
              Decision::Class::Heuristic);
    const Decision forced =
        decisionBy(planOf("x: \"f32[256, 512]\"", centre, {.settings = {{"fusion", "off"}}}), "fusion");
    EXPECT_EQ(forced.basis, Decision::Class::Forced);
    EXPECT_GT(forced.bytesSaved, 0);
}

// PyTorch issue 128063: a reduction stayed apart from its neighbour, and the indices were not shown.
TEST(Schedule, ShowsBothIndicesOfAMismatch) {
    const Plan plan =
        planOf("x: \"f32[8, 16]\"", {"s = aten.sum.dim_IntList(x, [1])", "r = prims.rev.default(s, [0])",
                                     "y = aten.add.Tensor(s, r)", "return (y,)"});
    EXPECT_THAT(decisionBy(plan, "index_mismatch").reason,
                ::testing::ContainsRegex("s is written at \\[i0\\] but read at \\[.*7.*\\]"));
}

// PyTorch issue 153346.
TEST(Schedule, SaysWhyATinyCrossEntropyIsTwoKernels) {
    const Plan plan =
        compile(readGraph(fixture("numerics/cross_entropy_tiny/fx_graph_readable.py")), {}).plan;
    EXPECT_EQ(plan.calls.size(), 2U);
    EXPECT_THAT(decisionBy(plan, "different_loops").reason, HasSubstr("3 rows of 5 against 1 row of 3"));
}

// PyTorch issue 95022: a kernel's name listed ops that it never ran.
TEST(Schedule, NamesAKernelOnlyAfterWhatItRuns) {
    const Plan plan = planOf("x: \"f32[8, 8]\"", {"a = aten.sin.default(x)", "dead = aten.tan.default(a)",
                                                  "b: \"f32[8, 8]\" = torch.ops.mine.op.default(a)",
                                                  "c = aten.cos.default(b)", "return (c,)"});
    EXPECT_THAT(callNames(plan), ElementsAre("fused_sin_0", "mine.op.default", "fused_cos_1"));
    EXPECT_EQ(decisionBy(plan, "library_call").basis, Decision::Class::Illegal);
    EXPECT_THAT(liveBytes(plan), ElementsAre(512, 512, 256));
}

TEST(Schedule, AKernelsIdentitySurvivesRenamingButNotAChangeOfSize) {
    const auto identity = [](const std::string& name, const std::string& type) {
        return planOf("unused: \"f32[1]\", " + name + ": \"" + type + "\"",
                      {name + "2 = aten.neg.default(" + name + ")", "return (" + name + "2,)"})
            .kernels.at(0)
            .identity;
    };
    EXPECT_EQ(identity("a", "f32[64]"), identity("b", "f32[8, 8]"));
    EXPECT_NE(identity("a", "f32[64]"), identity("a", "f32[65]"));
    EXPECT_NE(identity("a", "f32[64]"), identity("a", "f16[64]"));
}

TEST(Schedule, ChoosesAStrategyByShapeAndAPersistentKernelHasNoRBlock) {
    const auto tunable = [](const std::string& type, const std::string& axis) {
        const Compilation compilation = compile(
            graphOf("x: \"" + type + "\"", {"s = aten.sum.dim_IntList(x, [" + axis + "])", "return (s,)"}),
            {});
        std::string text = compilation.plan.kernels[0].kind;
        for (const Field& field : tunableKernel(compilation, 0, {"sm_90"}).space.fields) {
            text += " " + field.name;
        }
        return text;
    };
    EXPECT_EQ(tunable("f32[4096, 256]", "1"), "persistent_reduction XBLOCK num_warps maxnreg");
    EXPECT_EQ(tunable("f32[4096, 8192]", "1"),
              "looped_reduction XBLOCK R0_BLOCK CLUSTER num_warps maxnreg evict_first");
    EXPECT_EQ(tunable("f32[32768, 256]", "0"),
              "split_reduction XBLOCK R0_BLOCK RSPLIT num_warps maxnreg evict_first");
}

TEST(Schedule, AnIndexInputStaysWithinItsDimension) {
    const Compilation compilation = compile(
        graphOf("x: \"f32[4, 7]\", i: \"i64[4]\"",
                {"u = aten.unsqueeze.default(i, 1)", "y = aten.gather.default(x, 1, u)", "return (y,)"}),
        {});
    const auto arguments = tunableKernel(compilation, 0, {}).workload.arguments;
    const auto index = std::find_if(arguments.begin(), arguments.end(),
                                    [](const Argument& each) { return each.name == "i"; });
    EXPECT_EQ(index->recipe, (Recipe{Recipe::Kind::Uniform, 0, 7}));
}

TEST(Schedule, AFileWhoseTypesContradictItsOpsIsNotCompiledOnTrust) {
    const Plan plan = planOf("x: \"f32[4]\"", {"y: \"f32[5]\" = aten.neg.default(x)", "return (y,)"});
    EXPECT_THAT(plan.calls.at(0).note,
                HasSubstr("the file says that y is f32[5], but the operands give f32[4]"));
}

} // namespace
} // namespace fusebench::testing
