// The matmul template against the fp64 reference, over its layouts, edges and configs.
#include "core/compiler/codegen/generate.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

namespace fusebench::testing {
namespace {

struct Case {
    const char* name;
    const char* parameters;
    std::vector<std::string> statements;
    const char* config;
};

const std::vector<Case> cases{
    {"ragged",
     R"(a: "bf16[70, 88]", b: "bf16[88, 40]", c: "bf16[40]")",
     {"mm = aten.addmm.default(c, a, b)", "y = aten.tanh.default(mm)", "return (mm, y)"},
     "BLOCK_M=32 BLOCK_N=32 BLOCK_K=16 num_warps=2 num_stages=3"},
    {"both_turned",
     R"(a: "f16[72, 48]", b: "f16[37, 72]", r: "f32[48, 37]")",
     {"s = aten.t.default(a)", "t = aten.t.default(b)", "mm = aten.mm.default(s, t)",
      "y = aten.mul.Tensor(mm, r)", "return (y,)"},
     "BLOCK_M=64 BLOCK_N=16 BLOCK_K=32 num_warps=4 num_stages=2"},
    {"batched_slices",
     R"(a: "bf16[3, 24, 64]", b: "bf16[3, 32, 64]")",
     {"s = aten.slice.Tensor(a, 2, 16, 48)", "mm = aten.bmm.default(s, b)",
      "p = aten.permute.default(mm, [1, 0, 2])",
      "y = aten.clone.default(p, memory_format = torch.contiguous_format)", "return (y,)"},
     "BLOCK_M=16 BLOCK_N=64 BLOCK_K=32 num_warps=1 num_stages=5"},
    {"many_bands",
     R"(a: "bf16[168, 16]", b: "bf16[16, 32]", c: "bf16[4, 8]")",
     {"mm = aten.mm.default(a, b)", "v = aten.view.default(mm, [2, 84, 4, 8])", "y = aten.div.Tensor(v, c)",
      "return (y,)"},
     "BLOCK_M=16 BLOCK_N=16 BLOCK_K=16 num_warps=1 num_stages=4"},
    {"one_row",
     R"(a: "f16[1, 128]", b: "f16[128, 128]")",
     {"mm = aten.mm.default(a, b)", "return (mm,)"},
     "BLOCK_M=16 BLOCK_N=128 BLOCK_K=64 num_warps=8 num_stages=2"},
    {"column_sums",
     R"(a: "bf16[70, 24]", b: "bf16[24, 40]", x: "bf16[70, 40]")",
     {"mm = aten.mm.default(a, b)", "y = aten.mul.Tensor(mm, x)", "s = aten.sum.dim_IntList(y, [0])",
      "return (y, s)"},
     "BLOCK_M=32 BLOCK_N=32 BLOCK_K=16 num_warps=2 num_stages=3"},
    {"row_sums_of_a_batch",
     R"(a: "f16[2, 40, 24]", b: "f16[2, 24, 136]")",
     {"mm = aten.bmm.default(a, b)", "y = aten.relu.default(mm)", "s = aten.sum.dim_IntList(y, [2])",
      "return (s,)"},
     "BLOCK_M=32 BLOCK_N=64 BLOCK_K=16 num_warps=2 num_stages=2"},
    {"few_ragged_rows",
     R"(a: "bf16[11, 200]", b: "bf16[44, 200]", c: "bf16[44]", x: "bf16[11, 44]")",
     {"t = aten.t.default(b)", "mm = aten.addmm.default(c, a, t)", "y = aten.mul.Tensor(mm, x)",
      "return (mm, y)"},
     "BLOCK_M=16 BLOCK_N=32 BLOCK_K=64 num_warps=2"},
    {"few_rows_of_a_batch_and_their_sums",
     R"(a: "f16[2, 5, 128]", b: "f16[2, 32, 96]")",
     {"s = aten.slice.Tensor(a, 2, 16, 112)", "t = aten.permute.default(b, [0, 2, 1])",
      "mm = aten.bmm.default(s, t)", "y = aten.sum.dim_IntList(mm, [1])", "return (y,)"},
     "BLOCK_M=16 BLOCK_N=16 BLOCK_K=32 num_warps=2"},
    // On Hopper, these use wgmma: with each swizzle, and with each operand lying each way.
    {"groups_side_by_side",
     R"(a: "f16[104, 72]", b: "f16[130, 104]")",
     {"s = aten.t.default(a)", "t = aten.t.default(b)", "mm = aten.mm.default(s, t)", "return (mm,)"},
     "BLOCK_M=64 BLOCK_N=128 BLOCK_K=32 num_warps=8 num_stages=3"},
    {"wide_groups",
     R"(a: "bf16[136, 264]", b: "bf16[264, 264]")",
     {"mm = aten.mm.default(a, b)", "return (mm,)"},
     "BLOCK_M=128 BLOCK_N=256 BLOCK_K=128 num_warps=8 num_stages=2"},
    {"tall_group",
     R"(a: "bf16[130, 48]", b: "bf16[72, 48]")",
     {"t = aten.t.default(b)", "mm = aten.mm.default(a, t)", "return (mm,)"},
     "BLOCK_M=128 BLOCK_N=64 BLOCK_K=16 num_warps=4 num_stages=3"},
    {"tall_turned_group",
     R"(a: "f16[200, 136]", b: "f16[200, 136]")",
     {"s = aten.t.default(a)", "mm = aten.mm.default(s, b)", "return (mm,)"},
     "BLOCK_M=128 BLOCK_N=128 BLOCK_K=64 num_warps=4 num_stages=3"},
};

class Template : public ::testing::TestWithParam<std::tuple<MachineKind, size_t>> {};

TEST_P(Template, MatchesTheReference) {
    const auto [kind, position] = GetParam();
    if (kind == MachineKind::Gpu) {
        SKIP_WITHOUT_GPU();
    }
    const Case& each = cases[position];
    const Compilation compilation =
        compile(graphOf(each.parameters, each.statements), with("force_template=on"));
    ASSERT_EQ(compilation.plan.calls.size(), 1U);
    ASSERT_EQ(compilation.plan.kernels.at(0).kind, "template");
    Machine machine(kind);
    const Tunable kernel = tunableKernel(compilation, 0, machine.target());
    const Config config = Config::parse(each.config);
    EXPECT_TRUE(cudaSpace(*compilation.kernels[0], {"sm_80"}).space.allows(config));
    EXPECT_TRUE(kernel.space.allows(kernel.start));
    EXPECT_EQ(describeWrong(machine.check(kernel)), "");
    const auto comparisons = machine.check(compilation, {config}).comparisons;
    EXPECT_EQ(describeWrong(comparisons), "");
    EXPECT_EQ(combine(comparisons).unbounded, 0);
}

std::string nameOfCase(const ::testing::TestParamInfo<Template::ParamType>& each) {
    return nameOf(std::get<0>(each.param)) + "_" + cases[std::get<1>(each.param)].name;
}

auto firstCasesOn(MachineKind kind, size_t number) {
    return ::testing::Combine(::testing::Values(kind), ::testing::Range<size_t>(0, number));
}

// The emulation has no wgmma, and large tiles take it long.
INSTANTIATE_TEST_SUITE_P(Small, Template, firstCasesOn(MachineKind::EmulatedCuda, 10), nameOfCase);
INSTANTIATE_TEST_SUITE_P(All, Template, firstCasesOn(MachineKind::Gpu, cases.size()), nameOfCase);

TEST(TemplateSums, MatchTheReferenceOnTheCpu) {
    Machine machine(MachineKind::Cpu);
    for (const Case& each : {cases[5], cases[6]}) {
        const Compilation compilation =
            compile(graphOf(each.parameters, each.statements), with("force_template=on"));
        EXPECT_EQ(compilation.plan.calls.size(), 1U);
        EXPECT_EQ(describeWrong(machine.check(compilation, machine.defaultConfigs(compilation)).comparisons),
                  "")
            << each.name;
    }
}

TEST(TemplateSums, AreOnlyOfWholeRowsOrColumns) {
    const auto ruleFor = [](const std::string& reduction) {
        const Plan plan = planOf(R"(a: "bf16[64, 32]", b: "bf16[32, 64]")",
                                 {"mm = aten.mm.default(a, b)", "v = aten.view.default(mm, [2, 32, 64])",
                                  "s = " + reduction, "return (s,)"},
                                 with("force_template=on"));
        return std::ranges::find(plan.decisions, Decision::Kind::Template, &Decision::kind)->rule;
    };
    EXPECT_EQ(ruleFor("aten.sum.dim_IntList(v, [0, 1])"), "template");
    EXPECT_EQ(ruleFor("aten.sum.dim_IntList(v, [1])"), "index_mismatch");
    EXPECT_EQ(ruleFor("aten.sum.dim_IntList(v, [1, 2])"), "index_mismatch");
    EXPECT_EQ(ruleFor("aten.amax.default(v, [2])"), "not_pointwise");
}

} // namespace
} // namespace fusebench::testing
