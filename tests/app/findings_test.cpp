// What to change in a model: each kind of finding where it holds, and nowhere else.
#include "core/support/containers.h"
#include "core/support/json.h"
#include "core/support/text.h"
#include "tests/helpers/dumps.h"

namespace fusebench::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class Findings : public DumpsTest {
protected:
    Record firstOf(const std::string& model) const {
        succeed({"import", unpack(model, "models.tar.xz")});
        return table("findings").at(0);
    }

    std::string summaryOf(const std::string& parameters, const std::vector<std::string>& statements) const {
        return succeed({"summary", write("net/fx_graph_readable.py", graphText(parameters, statements))});
    }

    /// `allowed` makes a mask of that name from `rows`, `columns` and the input `given`.
    std::string summaryOfAttention(const std::vector<std::string>& allowed) const {
        std::vector<std::string> statements{
            R"(iota: "i64[64]" = prims.iota.default(64, start = 0, step = 1, dtype = torch.int64, device = device(type='cuda', index=0), requires_grad = False))",
            R"(rows: "i64[64, 1]" = aten.unsqueeze.default(iota, 1))",
            R"(columns: "i64[1, 64]" = aten.unsqueeze.default(iota, 0))"};
        append(statements, allowed);
        append(
            statements,
            std::vector<std::string>{
                R"(zero: "bf16[]" = aten.full.default([], 0.0, dtype = torch.bfloat16))",
                R"(hidden: "bf16[]" = aten.full.default([], -inf, dtype = torch.bfloat16))",
                R"(bias: "bf16[64, 64]" = aten.where.self(allowed, zero, hidden))",
                R"(mask: "bf16[2, 4, 64, 64]" = aten.expand.default(bias, [2, 4, 64, 64]))",
                R"(attention = aten._scaled_dot_product_efficient_attention.default(q, q, q, mask, False))",
                R"(out: "bf16[2, 4, 64, 32]" = attention[0])", "return (out,)"});
        return summaryOf(R"(q: "bf16[2, 4, 64, 32]", given: "b8[64, 64]")", statements);
    }
};

TEST_F(Findings, DecodingWaitsForTheHost) {
    const Record first = firstOf("llama_decode");
    EXPECT_EQ(first.at("kind"), "host_bound");
    EXPECT_GT(std::stod(first.at("share")), 0.7);
    EXPECT_THAT(first.at("advice"), HasSubstr("reduce-overhead"));
}

// Following the advice was measured to save 16% and 12% of these two steps.
TEST_F(Findings, LlamaLosesMostToItsMask) {
    const Record first = firstOf("llama_train");
    EXPECT_EQ(first.at("kind"), "dense_causal_mask");
    EXPECT_NEAR(std::stod(first.at("share")), 0.16, 0.08);
    EXPECT_THAT(first.at("how"), StartsWith("estimated"));
    EXPECT_NE(first.at("line"), "");
    EXPECT_THAT(lines("findings", {"kind"}), Contains("repeated_heads"));
    EXPECT_TRUE(std::ranges::is_sorted(table("findings"), std::greater(),
                                       [](const Record& each) { return parseReal(each.at("share")); }));
    EXPECT_THAT(succeed({"explain", "*attention_backward*"}),
                AllOf(HasSubstr("causal mask as a tensor"), HasSubstr("is_causal=True")));
}

TEST_F(Findings, VitLosesMostToItsPatchConvolution) {
    const Record first = firstOf("vit_train");
    EXPECT_EQ(first.at("kind"), "convolution_as_matmul");
    EXPECT_NEAR(std::stod(first.at("share")), 0.12, 0.06);
    EXPECT_THAT(lines("findings", {"kind"}), Not(Contains("dense_causal_mask")));
}

TEST_F(Findings, AMaskIsCausalOnlyIfEveryElementIs) {
    const std::string causal = R"(causal: "b8[64, 64]" = aten.le.Tensor(columns, rows))";
    EXPECT_THAT(summaryOfAttention({R"(allowed: "b8[64, 64]" = aten.ge.Tensor(rows, columns))"}),
                HasSubstr("is_causal=True"));
    for (const std::vector<std::string>& other : std::vector<std::vector<std::string>>{
             {R"(allowed: "b8[64, 64]" = aten.gt.Tensor(rows, columns))"},
             {R"(allowed: "b8[64, 64]" = aten.le.Tensor(rows, columns))"},
             {causal, R"(allowed: "b8[64, 64]" = aten.bitwise_and.Tensor(causal, given))"},
             {causal, R"(distance: "i64[64, 64]" = aten.sub.Tensor(rows, columns))",
              R"(near: "b8[64, 64]" = aten.lt.Scalar(distance, 63))",
              R"(allowed: "b8[64, 64]" = aten.bitwise_and.Tensor(causal, near))"}}) {
        EXPECT_THAT(summaryOfAttention(other), Not(HasSubstr("dense causal mask"))) << other.back();
    }
}

TEST_F(Findings, AConvolutionIsAMatmulOnlyIfItsPatchesDoNotOverlap) {
    const auto summaryWith = [&](const std::string& result, const std::string& settings) {
        return summaryOf(R"(x: "f32[2, 3, 32, 32]", w: "f32[8, 3, 4, 4]")",
                         {"y: \"f32[2, 8, " + result + "]\" = aten.convolution.default(x, w, None, " +
                              settings + ", False, [0, 0], 1)",
                          "return (y,)"});
    };
    EXPECT_THAT(summaryWith("8, 8", "[4, 4], [0, 0], [1, 1]"), HasSubstr("convolution as matmul"));
    EXPECT_THAT(summaryWith("15, 15", "[2, 2], [0, 0], [1, 1]"), Not(HasSubstr("convolution as matmul")));
    EXPECT_THAT(summaryWith("9, 9", "[4, 4], [2, 2], [1, 1]"), Not(HasSubstr("convolution as matmul")));
}

TEST_F(Findings, NoAdviceNamesASettingThatIsOnAndAMeasuredGainReplacesItsEstimate) {
    useGpt2Database();
    EXPECT_THAT(lines("findings", {"advice"}), Each(Not(HasSubstr("loop_ordering_after_fusion"))));
    EXPECT_THAT(lines("findings", {"how"}), Contains(StartsWith("measured")));
}

// vLLM issue 26682.
TEST_F(Findings, NoLoopOrderJoinsDisjointSlices) {
    succeed({"import", fixture("cases/disjoint_slices_wrong_setting")});
    EXPECT_THAT(succeed({"explain", "mean", "mean_1"}),
                AllOf(HasSubstr("combo_kernels"), Not(HasSubstr("loop_ordering_after_fusion"))));
}

// PyTorch issue 157563.
TEST_F(Findings, TheKernelThatKeepsThePeakAliveIsNamed) {
    succeed({"import", fixture("cases/long_sum_cause_not_shown")});
    const Json holder = Json::parse(succeed({"summary", "--json"})).at("peak").at(0);
    EXPECT_THAT(lines("kernels", {"kernel_name"}), Contains(holder.at("kept_for").get<std::string>()));
    EXPECT_THAT(succeed({"summary"}), HasSubstr("realize_acc_reads_size_threshold"));
}

TEST_F(Findings, ExplainGivesAKernelsTimeAgainstItsFloor) {
    succeed({"import", unpack("llama_train", "models.tar.xz")});
    const Json kernels = Json::parse(succeed({"explain", "aten.mm", "--json"})).at("kernels");
    ASSERT_GT(kernels.size(), 3U);
    for (const Json& kernel : kernels) {
        EXPECT_GT(kernel.at("time_us"), kernel.at("floor_us")) << kernel;
    }
    EXPECT_EQ(kernels.at(0).at("cause"), "at_its_floor");
    expectRefused({"explain", "no_such_kernel"}, "no_such_kernel");
}

} // namespace
} // namespace fusebench::testing
