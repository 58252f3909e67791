// Loop order, foreach groups, overrides, and the choices that times settle.
#include "core/compiler/executable.h"
#include "tests/helpers/graphs.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Verdict = Decision::Verdict;

constexpr const char* matrix = R"(x: "f32[256, 512]")";
const std::vector<std::string> centre{"m = aten.mean.dim(x, [1], True)", "d = aten.sub.Tensor(x, m)",
                                      "y = aten.exp.default(d)", "return (y,)"};

/// Answers every open question with the time that `timeOf` gives, as a device would.
Compilation compileWithTimes(const Graph& graph, PlanInputs inputs,
                             const std::function<Cost(const Work&)>& timeOf) {
    inputs.measuredOn = "a table of times";
    for (;;) {
        Compilation compilation = compile(graph, inputs);
        if (compilation.questions.empty()) {
            return compilation;
        }
        for (const Work& work : compilation.questions) {
            inputs.costs[work.identity] = timeOf(work);
        }
    }
}

TEST(LoopOrder, IsChangedOnlyWhereACommonTensorSuggestsIt) {
    const std::vector<std::string> columns{"y = aten.exp.default(x)", "s = aten.sum.dim_IntList(y, [0])",
                                           "return (y, s)"};
    const Plan plan = planOf(matrix, columns);
    EXPECT_EQ(plan.calls.size(), 1U);
    EXPECT_EQ(decisionBy(plan, "loop_order").kind, Decision::Kind::LoopOrder);
    EXPECT_THAT(decisionBy(plan, "loop_order").reason, HasSubstr("Reordered, to save 512 KiB"));
    const Plan off = planOf(matrix, columns, with("loop_order=off"));
    EXPECT_EQ(off.calls.size(), 2U);
    EXPECT_EQ(decisionBy(off, "loop_order").verdict, Verdict::Refused);
    const Plan rows = planOf(matrix, centre, with("loop_order=off"));
    EXPECT_EQ(rows.calls.size(), 1U);
    EXPECT_EQ(std::ranges::count(rows.decisions, Decision::Kind::LoopOrder, &Decision::kind), 0);
}

TEST(Foreach, AGroupIsOneLaunchAndIsNotBenchmarked) {
    const Graph graph =
        graphOf(R"(a: "f32[300]", b: "f16[7, 9]", c: "f32[5]")",
                {"each = aten._foreach_mul.Scalar([a, b, c], 2)", "p = each[0]", "q = each[1]", "r = each[2]",
                 "z = aten.copy_.default(a, p)", "return (q, r)"});
    const Compilation compilation = compile(graph, with("benchmark_fusion=on"));
    EXPECT_THAT(callNames(compilation.plan), ElementsAre("fused_foreach_mul_copy_0"));
    EXPECT_EQ(compilation.plan.kernels[0].shape, "368 elements in 3 parts");
    EXPECT_THAT(compilation.questions, IsEmpty());
    EXPECT_EQ(compile(graph, with("foreach=off")).plan.calls.size(), 3U);
    EXPECT_EQ(compile(graph, {.split = {{"q", "r"}}}).plan.calls.size(), 2U);
}

// PyTorch issues 185534 and 179494: the user must be able to force either way.
TEST(Overrides, ASplitCutsAnywhereAndAForcedFusionPassesEveryHeuristic) {
    EXPECT_THAT(callNames(planOf(matrix, centre, {.split = {{"m", "d"}}})),
                ElementsAre("fused_mean_0", "fused_sub_exp_1"));
    const Plan late = planOf(matrix, centre, {.split = {{"y", "d"}}});
    EXPECT_THAT(callNames(late), ElementsAre("fused_mean_sub_0", "fused_exp_1"));
    EXPECT_EQ(decisionBy(late, "split").basis, Decision::Class::Forced);

    const std::string wide = R"(x: "f32[2, 4000000]")";
    EXPECT_EQ(planOf(wide, centre).calls.size(), 2U);
    EXPECT_EQ(decisionBy(planOf(wide, centre, {.fuse = {{"m", "y"}}}), "forced").verdict, Verdict::Accepted);
    const std::vector<std::string> strangers{"a = aten.neg.default(x)", "b = aten.neg.default(z)",
                                             "return (a, b)"};
    EXPECT_EQ(planOf(R"(x: "f32[64]", z: "f32[8, 8]")", strangers, {.fuse = {{"a", "b"}}}).calls.size(), 1U);
}

TEST(Overrides, AForcedFusionComputesAValueAgainIfNothingElseCan) {
    const std::string three = R"(a: "f32[64, 64]", b: "f32[64, 64]", c: "f32[64, 64]", d: "f32[64, 64]")";
    const std::vector<std::string> statements{"p = aten.addcmul.default(a, b, c)",
                                              "s = aten.add.Tensor(p, d)", "r = prims.rev.default(s, [0])",
                                              "y = aten.mul.Tensor(r, s)", "return (y,)"};
    EXPECT_EQ(planOf(three, statements).calls.size(), 2U);
    EXPECT_EQ(planOf(three, statements, {.fuse = {{"s", "y"}}}).calls.size(), 1U);
}

TEST(Overrides, AnIllegalFusionIsRefusedWithItsReasonAndABadNameIsAnError) {
    const Graph graph =
        graphOf(matrix, {"a = aten.sum.dim_IntList(x, [0])", "b = aten.sum.dim_IntList(x, [1])",
                         "v = aten.view.default(b, [16, 16])", "return (a, v)"});
    EXPECT_THAT(compile(graph, {.fuse = {{"a", "v"}}}).unmet, IsEmpty());
    const Graph cube =
        graphOf(R"(x: "f32[32, 32, 32]")",
                {"a = aten.sum.dim_IntList(x, [0])", "b = aten.sum.dim_IntList(x, [1])", "return (a, b)"});
    EXPECT_THAT(compile(cube, {.fuse = {{"a", "b"}}}).unmet,
                ElementsAre(HasSubstr("a and b cannot be fused. They reduce along different axes")));
    const auto errorFor = [&](const PlanInputs& inputs) {
        return messageOf<InputError>([&] { compile(graph, inputs); });
    };
    EXPECT_THAT(errorFor({.fuse = {{"a", "c"}}}), HasSubstr("no op 'c'"));
    EXPECT_THAT(errorFor({.split = {{"a", "x"}}}), HasSubstr("x is an input"));
    EXPECT_THAT(errorFor({.split = {{"b", "v"}}}), HasSubstr("the same op"));
    EXPECT_THAT(errorFor({.fuse = {{"a", "b"}}, .split = {{"b", "a"}}}), HasSubstr("both fused and split"));
}

TEST(BenchmarkFusion, FusesOnlyIfThatBeatsTheTwoApartAndNotesSpills) {
    const Graph graph = graphOf(matrix, centre);
    const auto planWith = [&](double fusedUs) {
        return compileWithTimes(graph, with("benchmark_fusion=on"),
                                [&](const Work& work) {
                                    return work.kernel->shape.passes > 1 ? Cost{fusedUs, 48} : Cost{10, 0};
                                })
            .plan;
    };
    EXPECT_EQ(planWith(19).calls.size(), 1U);
    const Plan slow = planWith(21);
    EXPECT_EQ(slow.calls.size(), 2U);
    EXPECT_EQ(decisionBy(slow, "benchmark_fusion").basis, Decision::Class::Measured);
    EXPECT_THAT(decisionBy(slow, "benchmark_fusion").reason,
                HasSubstr("together 21.00 µs (spilling 48 B), apart 10.00 µs + 10.00 µs"));
    EXPECT_EQ(compile(graph, slow.inputs).plan.calls.size(), 2U)
        << "a stored plan must compile again with no device";
    EXPECT_THAT(decisionBy(compile(graph, with("benchmark_fusion=on")).plan, "bytes_saved").reason,
                HasSubstr("Not benchmarked"));
    EXPECT_THAT(compile(graph, {}).questions, IsEmpty());
}

const std::vector<std::string> activation{"mm = aten.mm.default(a, b)", "y = aten.relu.default(mm)",
                                          "return (y,)"};
constexpr const char* shallow = R"(a: "bf16[16384, 128]", b: "bf16[128, 2048]")";

TEST(TemplateChoice, IsEstimatedWithNoDeviceAndSaysSo) {
    const Plan plan = planOf(shallow, activation);
    EXPECT_THAT(callNames(plan), ElementsAre("fused_mm_relu_0"));
    EXPECT_EQ(decisionBy(plan, "template").basis, Decision::Class::Heuristic);
    EXPECT_THAT(decisionBy(plan, "template").reason, HasSubstr("estimated"));
    EXPECT_EQ(planOf(R"(a: "bf16[4096, 4096]", b: "bf16[4096, 4096]")", activation).libraryCalls(), 1);
    EXPECT_EQ(planOf(shallow, activation, with("template=off")).libraryCalls(), 1);
    EXPECT_EQ(planOf(shallow, activation, {.split = {{"mm", "y"}}}).libraryCalls(), 1);
    EXPECT_EQ(planOf(R"(a: "bf16[4096, 4096]", b: "bf16[4096, 4096]")", activation, {.fuse = {{"mm", "y"}}})
                  .libraryCalls(),
              0);
}

TEST(TemplateChoice, FollowsTheMeasurementForEachEpilogueInTurn) {
    // With max_fusion_ops=1 the two readers stay two kernels.
    const Graph graph = graphOf(R"(a: "bf16[2048, 128]", b: "bf16[128, 2048]")",
                                {"mm = aten.mm.default(a, b)", "y = aten.relu.default(mm)",
                                 "z = aten.neg.default(mm)", "return (y, z)"});
    const auto callsWith = [&](double withOne, double withBoth) {
        return callNames(compileWithTimes(graph, with("max_fusion_ops=1"), [&](const Work& work) {
                             const bool isTemplate =
                                 work.kernel && work.kernel->strategy.kind == KernelKind::Template;
                             const bool hasBoth =
                                 isTemplate && std::ranges::count(work.kernel->nest.expressions(),
                                                                  Expr::Kind::Apply, &Expr::kind) == 3;
                             return Cost{isTemplate ? (hasBoth ? withBoth : withOne) : 10};
                         }).plan);
    };
    EXPECT_THAT(callsWith(15, 24), ElementsAre("fused_mm_relu_neg_0"));
    EXPECT_THAT(callsWith(15, 26), ElementsAre("fused_mm_relu_0", "fused_neg_1"));
    EXPECT_THAT(callsWith(21, 22), ElementsAre("aten.mm.default", "fused_relu_0", "fused_neg_1"));
}

TEST(TemplateChoice, SaysWhyItCannotBeOne) {
    EXPECT_EQ(decisionBy(planOf(R"(a: "f32[64, 64]", b: "f32[64, 64]")", activation), "template_dtype").basis,
              Decision::Class::Illegal);
    EXPECT_THAT(
        decisionBy(planOf(R"(a: "f16[64, 60]", b: "f16[60, 64]")", activation), "template_alignment").reason,
        HasSubstr("left operand"));
    EXPECT_EQ(decisionBy(planOf(shallow, {activation[0], "y = aten.amax.default(mm)", "return (y,)"}),
                         "not_pointwise")
                  .kind,
              Decision::Kind::Template);
    EXPECT_EQ(decisionBy(planOf(shallow, {activation[0], "s = aten.slice.Tensor(mm, 1, 0, 8)",
                                          "y = aten.neg.default(s)", "return (y,)"}),
                         "index_mismatch")
                  .kind,
              Decision::Kind::Template);
    EXPECT_EQ(decisionBy(planOf(shallow, {activation[0], "return (mm,)"}), "no_epilogue").verdict,
              Verdict::Refused);
}

} // namespace
} // namespace fusebench::testing
