// Both sides of each rule by which a scatter is made in place.
#include "core/plan/memory.h"
#include "tests/helpers/graphs.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* parameters = R"(x: "f32[64, 32]", i: "i64[4]", v: "f32[4, 32]", w: "f32[32, 32]")";
constexpr const char* put = "put = aten.index_put.default(x, [i], v)";
constexpr const char* copyBack = "copy_ = aten.copy_.default(x, put)";

std::vector<std::string> rulesOf(const std::vector<std::string>& statements, const PlanInputs& inputs = {}) {
    std::vector<std::string> rules;
    for (const Decision& decision : planOf(parameters, statements, inputs).decisions) {
        rules.insert(rules.end(), decision.kind == Decision::Kind::Reinplace ? 1 : 0,
                     decision.rule + " " + nameOf(decision.basis));
    }
    return rules;
}

TEST(Reinplace, AnInputNeedsACopyBackWhichIsThenErased) {
    const Plan plan = planOf(parameters, {put, copyBack, "return ()"});
    EXPECT_THAT(callNames(plan), ElementsAre("fused_index_put_0"));
    EXPECT_THAT(decisionBy(plan, "in_place").reason, HasSubstr("8.0 KiB of x"));
    EXPECT_THAT(decisionBy(plan, "in_place").reason, HasSubstr("copy_ is erased"));
    EXPECT_EQ(plan.kernels[0].bytesMoved, 4 * 8 + 2 * 4 * 32 * 4);

    const Plan off = planOf(parameters, {put, copyBack, "return ()"}, with("reinplace=off"));
    EXPECT_EQ(off.calls.size(), 3U);
    EXPECT_EQ(decisionBy(off, "reinplace").bytesSaved, 2 * 64 * 32 * 4);
    EXPECT_GT(peakBytes(off), peakBytes(plan).value() + 4096);
    EXPECT_THAT(rulesOf({put, "return (put,)"}), ElementsAre("graph_input illegal"));
}

TEST(Reinplace, AViewOfAnInputIsRefusedWithoutACopyBackAndAcceptedWithOne) {
    std::vector<std::string> statements{"u = aten.unsqueeze.default(x, 0)",
                                        "p = aten.index_put.default(u, [None, i], v)",
                                        "put = aten.squeeze.dim(p, 0)", "return (put,)"};
    EXPECT_THAT(decisionBy(planOf(parameters, statements), "graph_input").reason,
                HasSubstr("u is a view, and x is an input"));
    statements.back() = copyBack;
    statements.emplace_back("return ()");
    EXPECT_EQ(planOf(parameters, statements).calls.size(), 1U);
}

TEST(Reinplace, NothingMayUseTheInputBeforeTheCopyOrTheResultAfterIt) {
    EXPECT_THAT(rulesOf({put, "s = aten.sum.default(x)", copyBack, "return (s,)"}),
                ElementsAre("used_later illegal"));
    EXPECT_THAT(rulesOf({"s = aten.sum.default(x)", put, copyBack, "return (s,)"}),
                ElementsAre("in_place heuristic"));
    EXPECT_THAT(rulesOf({put, "n = aten.neg.default(put)", "c = aten.copy_.default(x, n)",
                         "s = aten.sum.default(put)", "return (s,)"}),
                ElementsAre("graph_input illegal"));
    EXPECT_THAT(rulesOf({put, copyBack, "return (put,)"}), ElementsAre("graph_input illegal"));
    EXPECT_THAT(rulesOf({put, "r = aten.select.int(x, 0, 0)", "p = aten.select.int(put, 0, 0)",
                         "c = aten.copy_.default(r, p)", "return ()"}),
                ElementsAre("graph_input illegal"));
}

TEST(Reinplace, AnIntermediateMustHaveNoLaterUseThroughAnyView) {
    const std::string mm = "mm = aten.mm.default(x, w)";
    const std::string into = "put = aten.index_put.default(mm, [i], v)";
    EXPECT_THAT(callNames(planOf(parameters, {mm, into, "return (put,)"})),
                ElementsAre("aten.mm.default", "fused_index_put_0"));
    EXPECT_THAT(rulesOf({mm, "t = aten.t.default(mm)", into, "s = aten.sum.default(t)", "return (put, s)"}),
                ElementsAre("used_later illegal"));
    EXPECT_THAT(rulesOf({mm, "t = aten.t.default(mm)", into, "return (put, t)"}),
                ElementsAre("used_later illegal"));
    EXPECT_THAT(rulesOf({mm, "s = aten.slice.Tensor(mm, 0, 0, 4)", "put = aten.index_put.default(mm, [i], s)",
                         "return (put,)"}),
                ElementsAre("used_later illegal"));
    EXPECT_THAT(rulesOf({mm, "s = aten.slice.Tensor(mm, 0, 0, 8)", "put = aten.index_put.default(s, [i], v)",
                         "return (put,)"}),
                ElementsAre("partial_target heuristic"));
    EXPECT_THAT(rulesOf({"o = aten.ones.default([32])", "e = aten.expand.default(o, [64, 32])",
                         "put = aten.index_put.default(e, [i], v)", "return (put,)"}),
                ElementsAre("overlapping_target illegal"));
}

TEST(Reinplace, AnEarlierReadIsNotInlinedPastTheWrite) {
    const Plan plan = planOf(parameters, {"old = aten.sin.default(x)", put, "y = aten.add.Tensor(old, put)",
                                          copyBack, "return (y,)"});
    EXPECT_THAT(callNames(plan), ElementsAre("fused_sin_0", "fused_index_put_1", "fused_add_2"));
    EXPECT_EQ(decisionBy(plan, "overwritten").basis, Decision::Class::Illegal);
    EXPECT_EQ(decisionBy(plan, "scatter").basis, Decision::Class::Illegal);
}

TEST(Reinplace, ASliceScatterIsInPlaceOnlyWhereItCouldNotFuse) {
    const std::string slice = "put = aten.slice_scatter.default(x, v, 0, 8, 12)";
    EXPECT_EQ(planOf(parameters, {slice, copyBack, "return ()"}).kernels.at(0).bytesMoved, 2 * 4 * 32 * 4);
    const Plan plan =
        planOf(parameters, {"e = aten.exp.default(x)", "put = aten.slice_scatter.default(e, v, 0, 8, 12)",
                            "y = aten.neg.default(put)", "return (y,)"});
    EXPECT_EQ(plan.calls.size(), 1U);
    EXPECT_EQ(decisionBy(plan, "fuses_instead").verdict, Decision::Verdict::Refused);
}

TEST(Reinplace, AnAssignmentToAViewOfAViewWritesOnlyItsElements) {
    const std::string cache = R"(x: "f32[3, 64, 32]", i: "i64[4]", v: "f32[4, 32]")";
    for (const char* inner :
         {"p = aten.slice_scatter.default(s, v, 0, 8, 12)", "p = aten.index_put.default(s, [i], v)"}) {
        const Plan plan =
            planOf(cache, {"s = aten.select.int(x, 0, 1)", inner,
                           "put = aten.select_scatter.default(x, p, 0, 1)", copyBack, "return ()"});
        ASSERT_EQ(plan.calls.size(), 1U) << inner;
        EXPECT_LE(plan.kernels[0].bytesMoved, 4 * 8 + 2 * 4 * 32 * 4);
        EXPECT_THAT(decisionBy(plan, "in_place").reason, HasSubstr("as part of put"));
    }
    const Plan other =
        planOf(cache, {"s = aten.select.int(x, 0, 2)", "p = aten.index_put.default(s, [i], v)",
                       "put = aten.select_scatter.default(x, p, 0, 1)", copyBack, "return ()"});
    EXPECT_GT(other.kernels.back().bytesMoved, 64 * 32 * 4);
}

} // namespace
} // namespace fusebench::testing
