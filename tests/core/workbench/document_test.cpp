// What the window's pages work out from an open graph.
#include "core/analysis/rounds.h"
#include "core/analysis/savings.h"
#include "core/plan/operations.h"
#include "core/workbench/document.h"
#include "tests/helpers/dumps.h"

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Documents : public DumpsTest {
protected:
    Document open(const std::string& folder, Phase phase, Origin origin) const {
        succeed({"import", folder});
        const auto graphs = listAllGraphs(database());
        return openDocument(database(), *std::ranges::find(graphs, phase, &GraphRecord::phase), origin, {});
    }
};

TEST_F(Documents, EachRoundLeavesFewerCallsAndTheLastIsThePlan) {
    for (const Origin origin : {Origin::Inductor, Origin::Native}) {
        SCOPED_TRACE(nameOf(origin));
        const Document document = open(unpack("layernorm_train"), Phase::Backward, origin);
        const auto rounds = roundsOf(document.plan());
        ASSERT_GE(rounds.size(), 2U);
        std::vector<size_t> calls;
        for (const Round& round : rounds) {
            calls.push_back(planAfterRound(document.graph, document.plan(), round.number).calls.size());
        }
        EXPECT_TRUE(std::ranges::is_sorted(calls, std::greater()));
        EXPECT_GT(calls.front(), calls.back());
        EXPECT_EQ(calls.back(), document.plan().calls.size());
    }
}

TEST_F(Documents, BothGraphsOfGpt2FoldIntoTwelveLayers) {
    const TemporaryFolder scratch;
    const Path corpus = corpusIn(scratch.path());
    for (const Phase phase : {Phase::Forward, Phase::Backward}) {
        for (const Origin origin : {Origin::Inductor, Origin::Native}) {
            EXPECT_EQ(open(corpus / "gpt2_train", phase, origin).drawing->folds.size(), 12U);
        }
    }
}

TEST(Operations, CountProductsTwiceAndMovesNotAtAll) {
    const Graph graph = graphOf(R"(x: "f32[8, 16]", w: "f32[16, 4]")",
                                {R"(mm: "f32[8, 4]" = aten.mm.default(x, w))",
                                 R"(t: "f32[4, 8]" = aten.permute.default(mm, [1, 0]))",
                                 R"(e: "f32[4, 8]" = aten.exp.default(t))",
                                 R"(s: "f32[4]" = aten.sum.dim_IntList(e, [1]))", "return (s,)"});
    EXPECT_THAT(countOperations(graph, compile(graph, {}).plan), ElementsAre(2 * 8 * 16 * 4, 32 + 32));
}

TEST(Operations, CountOnlyTheElementsThatAGatherTakes) {
    const Graph graph = graphOf(R"(x: "f32[8, 1000]", i: "i64[8, 1]")",
                                {R"(n: "f32[8, 1000]" = aten.neg.default(x))",
                                 R"(g: "f32[8, 1]" = aten.gather.default(n, 1, i))", "return (g,)"});
    EXPECT_THAT(countOperations(graph, compile(graph, {}).plan), ElementsAre(8));
}

TEST(Savings, SetThePeakBesideThatWithoutReuse) {
    const Graph graph = graphOf(R"(x: "f32[1024, 1]", w: "f32[1, 1024]")",
                                {R"(mm: "f32[1024, 1024]" = aten.mm.default(x, w))",
                                 R"(e: "f32[1024, 1024]" = aten.exp.default(mm))", "return (e,)"});
    const std::string text = describeSavings(graph, compile(graph, {}).plan);
    EXPECT_THAT(text, HasSubstr("Reinplacing saved nothing. Reuse saved 1 allocation of 4.0 MiB"));
    EXPECT_THAT(text, HasSubstr("and 8.0 MiB without it"));
}

} // namespace
} // namespace fusebench::testing
