// Buffer reuse, the order of calls, and fusions that would raise the peak.
#include "core/plan/memory.h"
#include "tests/helpers/graphs.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::HasSubstr;

constexpr int64_t mebibyte = 1 << 20;
constexpr const char* square = R"(x: "f32[512, 512]", w: "f32[512, 512]")";

TEST(Reuse, LayerNormTakesOverTheMatmulsBuffer) {
    const Graph graph = readGraph(fixture("numerics/matmul_layernorm/fx_graph_readable.py"));
    const Plan plan = compile(graph, {}).plan;
    EXPECT_EQ(plan.calls.at(1).writes, plan.calls.at(0).writes);
    EXPECT_THAT(decisionBy(plan, "in_place").reason, HasSubstr("mul overwrites the 3.2 KiB of mm"));
    const Plan off = compile(graph, with("reuse=off")).plan;
    EXPECT_NE(off.calls.at(1).writes, off.calls.at(0).writes);
    EXPECT_EQ(decisionBy(off, "reuse").basis, Decision::Class::Forced);
}

TEST(Reuse, NotWhileAnotherCallOrAnotherThreadNeedsTheInput) {
    const std::string mm = "mm = aten.mm.default(x, w)";
    const Plan later =
        planOf(square, {mm, "y = aten.neg.default(mm)", "z = aten.mm.default(y, mm)", "return (z,)"});
    EXPECT_THAT(decisionBy(later, "used_later").reason, HasSubstr("step 2 still needs it"));
    const Plan turned =
        planOf(square, {mm, "t = aten.t.default(mm)", "y = aten.add.Tensor(mm, t)", "return (y,)"});
    EXPECT_THAT(decisionBy(turned, "read_elsewhere").reason, HasSubstr("but reads at"));
    const Plan twice = planOf(square, {mm, "a = aten.neg.default(mm)", "m = aten.amax.default(mm, [1], True)",
                                       "b = aten.sub.Tensor(mm, m)", "return (a, b)"});
    EXPECT_THAT(decisionBy(twice, "read_elsewhere").reason,
                HasSubstr("a does not overwrite the 1.0 MiB of mm: a later pass"));
    EXPECT_EQ(decisionBy(twice, "in_place").second, "b");
}

TEST(Reuse, OnlyADonatedInputIsOverwritten) {
    Graph graph = graphOf(square, {"y = aten.mul.Tensor(x, w)", "return (y,)"});
    EXPECT_EQ(peakBytes(compile(graph, {}).plan), 3 * mebibyte);
    EXPECT_EQ(decisionBy(compile(graph, {}).plan, "not_donated").basis, Decision::Class::Illegal);
    graph.nodes[1].isDonated = true;
    EXPECT_EQ(peakBytes(compile(graph, {}).plan), 2 * mebibyte);
    EXPECT_THAT(decisionBy(compile(graph, {}).plan, "in_place").reason, HasSubstr("the donated input w"));
    graph.nodes[0].tensor->storage = "buf0"; // A runnable file names the storage of every input.
    graph.nodes[1].tensor->storage = "buf1";
    EXPECT_THAT(decisionBy(compile(graph, {}).plan, "in_place").reason, HasSubstr("the donated input w"));
    graph.nodes[0].tensor->storage = "buf1";
    EXPECT_EQ(decisionBy(compile(graph, {}).plan, "not_donated").basis, Decision::Class::Illegal);
}

TEST(Reuse, AFreedBufferIsTakenOverUnlessItsWaitWouldRaiseThePeak) {
    const std::vector<std::string> chain{"a = aten.mm.default(x, w)", "b = aten.mm.default(a, w)",
                                         "c = aten.mm.default(b, w)", "return (c,)"};
    const Plan plan = planOf(square, chain);
    EXPECT_THAT(decisionBy(plan, "freed_buffer").reason, HasSubstr("c takes over the 1.0 MiB of a"));
    EXPECT_EQ(peakBytes(plan), peakBytes(planOf(square, chain, with("reuse=off"))));

    const std::string wide =
        R"(x: "f32[512, 512]", w: "f32[512, 512]", up: "f32[512, 4096]", down: "f32[4096, 512]")";
    const std::vector<std::string> bulge{"a = aten.mm.default(x, w)", "b = aten.mm.default(a, w)",
                                         "big = aten.mm.default(b, up)", "c = aten.mm.default(big, down)",
                                         "return (c,)"};
    EXPECT_EQ(decisionBy(planOf(wide, bulge), "freed_buffer").first, "b");
    EXPECT_EQ(peakBytes(planOf(wide, bulge)), peakBytes(planOf(wide, bulge, with("reuse=off"))));
}

TEST(Ordering, FinishesOneBranchBeforeItStartsTheNext) {
    const std::string parameters = R"(x: "f32[2048, 8]", w: "f32[8, 2048]", v: "f32[8, 2048]")";
    const std::vector<std::string> statements{"a = aten.mm.default(x, w)", "b = aten.mm.default(x, v)",
                                              "c = aten.mm.default(a, x)", "d = aten.mm.default(b, x)",
                                              "return (c, d)"};
    EXPECT_LT(peakBytes(planOf(parameters, statements)), 17 * mebibyte);
    EXPECT_GT(peakBytes(planOf(parameters, statements, with("reorder=off"))), 32 * mebibyte);
}

TEST(PeakRule, RefusesAFusionThatHoldsABufferOverThePeakUnlessItIsForced) {
    const std::string parameters = R"(x: "f32[512, 512]", up: "f32[512, 2048]")";
    const std::vector<std::string> statements{"a = aten.sin.default(x)",
                                              "big = aten.mm.default(a, up)",
                                              "s = aten.sum.dim_IntList(big, [1])",
                                              "t: \"f32[512]\" = aten.mv.default(x, s)",
                                              "b = aten.cos.default(x)",
                                              "return (t, b)"};
    const Plan plan = planOf(parameters, statements);
    EXPECT_THAT(decisionBy(plan, "max_peak_increase").reason,
                HasSubstr("from 10.0 MiB to 11.0 MiB, by 10.0%"));
    EXPECT_EQ(peakBytes(plan), 10 * mebibyte);
    EXPECT_EQ(peakBytes(planOf(parameters, statements, with("max_peak_increase=11"))), 11 * mebibyte);
    EXPECT_EQ(planOf(parameters, statements, {.fuse = {{"a", "b"}}}).calls.size(), plan.calls.size() - 1);
}

TEST(PeakRule, AKernelMayHoldTheCallersInputsAndItsOutputsAtOnce) {
    const Plan plan = planOf(square, {"s = aten.add.Tensor(x, w)", "m = aten.mean.dim(s, [1], True)",
                                      "y = aten.div.Tensor(s, m)", "return (s, y)"});
    EXPECT_EQ(plan.calls.size(), 1U);
}

} // namespace
} // namespace fusebench::testing
