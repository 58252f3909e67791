// The data that Inductor's kernels get: from their wrappers, and from what the real Python says of them.
#include "core/inductor/imported_plan.h"
#include "core/inductor/launches.h"
#include "core/plan/memory.h"
#include "core/tuning/python.h"
#include "tests/helpers/triton.h"

#include <fmt/core.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;

class Launches : public TritonTest {
protected:
    /// The kernel's last launch.
    LaunchData dataOf(const std::string& file, const std::string& kernel) {
        const Evidence evidence =
            readEvidence({.parts = {{Part::Wrapper, DumpText::of(file, readFile(file))}}}, {});
        plan = {};
        addCalls(evidence, plan);
        const Wrapper& wrapper = evidence.wrapper.value();
        for (call = count(wrapper.calls) - 1; wrapper.calls.at(call).name.find(kernel) == std::string::npos;
             --call) {
        }
        const WrapperCall& statement = wrapper.calls[call];
        std::vector<TritonArgument> numbers;
        for (const WrapperArgument& argument : statement.arguments) {
            numbers.push_back(argument.number ? TritonArgument(*argument.number) : TritonArgument());
        }
        python = python ? python : std::make_shared<Python>(std::nullopt);
        const std::string request =
            describeRequest(wrapper.kernels[statement.kernel.value()].module.source, {"sm_90"}, numbers);
        return dataForLaunch(statement, plan, readDescription(python->ask(connection, request, [] {
                                                  return false;
                                              })).pointers);
    }

    std::vector<std::string> buffersOf(const std::string& file, const std::string& kernel) {
        std::vector<std::string> texts;
        for (const Argument& each : dataOf(file, kernel).buffers) {
            const Recipe& recipe = each.recipe;
            texts.push_back(fmt::format(
                "{}[{}] {}{}", nameOf(each.dtype), each.bytes / elementBytes(each.dtype), nameOf(each.use),
                each.use == Argument::Use::Written || recipe == Recipe()
                    ? ""
                    : fmt::format(" {} {} {}", nameOf(recipe.kind), recipe.low, recipe.high)));
        }
        return texts;
    }

    std::string varied(const std::string& graph) {
        return findFile(findFile(path("varied"), graph), "output_code.py");
    }

    std::shared_ptr<Python> python;
    Descriptor connection;
    Plan plan;
    int call = 0;
};

TEST_F(Launches, IndicesStayInRangeAndArgumentsKeepTheirAliasing) {
    unpack("varied");
    // table[tokens * 2 + 1], with 1001 rows.
    EXPECT_THAT(buffersOf(varied("model__1_"), "index_mul_sum"),
                ElementsAre("i64[4096] read uniform 0 500", "f32[256256] read", "f32[131072] written"));
    // One index both gathers under a root, and scatters.
    EXPECT_THAT(buffersOf(varied("model__1_"), "gather_scatter_add"),
                ElementsAre("i64[32768] read distinct 0 300", "f32[614400] read uniform 0.5 1.5",
                            "f32[32768] written", "f32[614400] mutated"));
    // The bound is a symbolic size.
    EXPECT_EQ(buffersOf(varied("model__8_"), "index_var").at(1), "i64[777] read uniform 0 3000");
    // A scan waits on its workspace, which must start as zeros each time.
    EXPECT_EQ(buffersOf(varied("model__4_"), "spl_fused").back(), "u8[98304] mutated zero 0 0");

    // Two slices of one concatenation.
    const LaunchData slices = dataOf(varied("model__3_"), "softmax_cumsum");
    EXPECT_EQ(slices.buffers.size(), 2U);
    EXPECT_EQ(slices.buffers.at(1).bytes, 1024 * 1036 * 4);
    EXPECT_THAT(std::vector({slices.places.at(1), slices.places.at(2)}),
                ::testing::UnorderedElementsAre(std::pair(1, int64_t{0}), std::pair(1, int64_t{536} * 4)));
    // Two tensors of one pool.
    EXPECT_THAT(buffersOf(varied("model__6_"), "red_fused_sum_tanh"),
                ElementsAre("f32[524288] read", "f32[4096] written"));
}

TEST_F(Launches, TheBudgetIsThePlansPeakLessWhatIsLive) {
    const std::string file = findFile(unpack("kv_cache_update") + "/torch_compile_debug", "output_code.py");
    Workload workload{.arguments = dataOf(file, "index_put").buffers};
    EXPECT_EQ(workload.arguments.at(0).recipe, (Recipe{Recipe::Kind::Distinct, 0, 4096}));
    EXPECT_EQ(workload.arguments.at(2).bytes, 512 << 20);
    EXPECT_FALSE(workload.arguments.at(2).isRead);
    budgetMemory(workload, plan, call, true);
    EXPECT_EQ(workload.cloneBudgetBytes, 0);

    plan.buffers.push_back({"later", Buffer::Role::Intermediate, int64_t{3} << 30, 1, 1});
    budgetMemory(workload, plan, call, true);
    EXPECT_EQ(workload.cloneBudgetBytes,
              liveBytes(plan).at(1).value_or(0) - liveBytes(plan).at(0).value_or(0));
    budgetMemory(workload, plan, call, false);
    EXPECT_EQ(workload.cloneBudgetBytes, std::nullopt);
}

} // namespace
} // namespace fusebench::testing
