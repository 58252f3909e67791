// Short chains of ops that would grow without bound if all of them were inlined.
#include "core/compiler/executable.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <fmt/core.h>

namespace fusebench::testing {
namespace {

/// Each round makes a{1} from a{0}.
Compilation chainOf(const std::string& type, int rounds, const std::vector<std::string>& round) {
    std::vector<std::string> statements;
    for (int i = 0; i < rounds; ++i) {
        for (const std::string& statement : round) {
            statements.push_back(fmt::format(fmt::runtime(statement), i, i + 1));
        }
    }
    statements.push_back(fmt::format("return (a{},)", rounds));
    return compile(graphOf("a0: \"" + type + "\"", statements), {});
}

void expectRight(const Compilation& compilation) {
    Machine machine(MachineKind::Cpu);
    const auto comparisons = machine.check(compilation, machine.defaultConfigs(compilation)).comparisons;
    ASSERT_EQ(comparisons.size(), 1U);
    EXPECT_EQ(comparisons[0].wrong, 0);
}

std::vector<std::string> shuffle(const std::string& sizes) {
    return {"p{0} = aten.permute.default(a{0}, [1, 0])",
            "c{0} = aten.clone.default(p{0}, memory_format = torch.contiguous_format)",
            "a{1} = aten.view.default(c{0}, [" + sizes + "])"};
}

TEST(Chains, ShufflesAreStoredBeforeTheirIndicesOverflow) {
    const Compilation small = chainOf("f32[6, 35]", 30, shuffle("6, 35"));
    EXPECT_EQ(decisionBy(small.plan, "tangled_index").basis, Decision::Class::Illegal);
    expectRight(small);
    EXPECT_GT(chainOf("f32[30011, 30013]", 12, shuffle("30011, 30013")).plan.calls.size(), 1U);
}

TEST(Chains, ShufflesWhoseDigitsCancelStayInlined) {
    const Compilation windows = chainOf(
        "f32[1048576, 1024]", 12,
        {"v{0} = aten.view.default(a{0}, [1024, 1024, 1024])", "p{0} = aten.permute.default(v{0}, [1, 0, 2])",
         "c{0} = aten.clone.default(p{0}, memory_format = torch.contiguous_format)",
         "a{1} = aten.view.default(c{0}, [1048576, 1024])"});
    EXPECT_EQ(windows.plan.calls.size(), 1U);
}

TEST(Chains, EachPieceOfACatCounts) {
    const Compilation doubled = chainOf("f32[1]", 20, {"a{1} = aten.cat.default([a{0}, a{0}])"});
    EXPECT_EQ(decisionBy(doubled.plan, "max_inline_ops").verdict, Decision::Verdict::Refused);
    expectRight(doubled);
}

} // namespace
} // namespace fusebench::testing
