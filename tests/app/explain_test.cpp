// Inductor's decisions, as `explain` and the tables give them.
#include "tests/helpers/dumps.h"

namespace fusebench::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;

class Explain : public DumpsTest {};

// PyTorch issue 128063: indices differed, and nobody could see how.
TEST_F(Explain, AMismatchHasInductorsWordsTheRuleAndBothIndices) {
    succeed({"import", unpack("gpt_block_infer")});
    const std::string answer = succeed({"explain", "op5", "op6"});
    EXPECT_THAT(answer,
                AllOf(HasSubstr("are not fused"),
                      HasSubstr("Logged   no shared data due to indexing mismatch"), HasSubstr("a heuristic"),
                      HasSubstr("disjoint slices"), HasSubstr("[2359296*d0 + 64*d1 + 2304*d2 + d3 over"),
                      HasSubstr("2304*d3 + 768 over")));
    EXPECT_THAT(answer, HasSubstr("Saving   0 B")) << "queries and keys are different parts of one buffer";
    for (const auto& [a, b] : {std::pair("clone", "clone_1"),
                               {"buf5", "buf6"},
                               {"triton_poi_fused_clone_split_transpose_view_1", "op6"}}) {
        EXPECT_THAT(succeed({"explain", a, b}), HasSubstr("Logged   no shared data due to indexing mismatch"))
            << a;
    }
    EXPECT_THAT(succeed({"explain", "op0", "op15"}),
                AllOf(HasSubstr("intermediate nodes between"), HasSubstr("legality")));
    EXPECT_THAT(succeed({"explain", "var_mean", "rsqrt"}), HasSubstr("are fused"));
    EXPECT_THAT(succeed({"explain", "cases.py:51", "cases.py:51", "--json"}), HasSubstr("\"fused\": 1"));
    expectRefused({"explain", "op5", "nonsense"}, "no step runs 'nonsense'");
    expectRefused({"explain", "op5"}, "there is no kernel 'op5'");
}

TEST_F(Explain, APairThatWasRefusedAndLaterFusedCountsAsFused) {
    succeed({"import", unpack("layernorm_train")});
    const auto decisions = table("decisions");
    const auto overturned = std::find_if(decisions.begin(), decisions.end(),
                                         [](const Record& row) { return row.at("overturned") == "1"; });
    ASSERT_NE(overturned, decisions.end());
    EXPECT_THAT(succeed({"explain", overturned->at("first"), overturned->at("second"), "--graph",
                         overturned->at("graph")}),
                AllOf(HasSubstr("are fused"), HasSubstr("still refused")));
}

TEST_F(Explain, LoopsThatOnlyShareACppFunctionAreNotFused) {
    for (const char* model : {"torch-2.14-cpu", "torch-2.4-cpu"}) {
        succeed({"import", unpack(model), "--run", model});
        int checked = 0;
        for (const Record& row : table("decisions")) {
            if (row.at("verdict") == "refused" && row.at("overturned") == "0" && row.at("kind") == "fuse" &&
                row.at("first_step") == row.at("second_step") && ++checked < 4) {
                EXPECT_THAT(
                    succeed({"explain", row.at("first"), row.at("second"), "--graph", row.at("graph")}),
                    AllOf(HasSubstr("are not fused"), HasSubstr("separate loops")));
            }
        }
        EXPECT_GT(checked, 0);
        EXPECT_THAT(lines("missed_fusions", {"second"}), Not(Contains(HasSubstr("softmax"))))
            << "a template takes no reduction as its epilogue";
    }
}

TEST_F(Explain, WithoutALogTheAnswerIsDerivedAndSaysSo) {
    succeed({"import", unpack("gpt_block_infer") + "/torch_compile_debug"});
    EXPECT_THAT(succeed({"explain", "op5", "op6"}),
                AllOf(HasSubstr("derived and not logged"), HasSubstr("2304*c2 + 768 over"),
                      Not(HasSubstr("Logged"))));
    EXPECT_THAT(lines("decisions", {"derived"}), ::testing::Each("1"));
}

TEST_F(Explain, AMissedEpilogueIsFoundThoughInductorNeverLogsIt) {
    succeed({"import", unpack("gpt_block_infer")});
    const auto findings = lines("missed_fusions", {"first", "second", "rule", "estimated_bytes_saved"});
    // The matmul's result would be neither written nor read.
    EXPECT_THAT(findings, Contains("aten.addmm|triton_poi_fused_gelu_view_7|matmul_epilogue|" +
                                   std::to_string(2 * 8192 * 3072 * 2)));
    EXPECT_THAT(succeed({"explain", "--top", "1"}),
                AllOf(HasSubstr("1. aten.addmm then triton_poi_fused_gelu"), HasSubstr("max_autotune"),
                      Not(HasSubstr("2. "))));
    EXPECT_THAT(succeed({"explain", "addmm_2", "tanh", "--origin", "native"}),
                AllOf(HasSubstr("native plan"), HasSubstr("The template with this epilogue beats")));
}

TEST_F(Explain, RepeatsAcrossLayersAreOneFinding) {
    const Path corpus = Path(unpack("gpt2_train")).parent_path();
    for (const char* source : {"gpt2_train", "gpt2_train/trace"}) {
        succeed({"import", corpus / source, "--run", source});
        EXPECT_THAT(lines("missed_fusions", {"first", "second", "repeats"}, {"--graph", "forward"}),
                    Contains("aten.addmm|triton_poi_fused_gelu_view_4|12"));
    }
}

// PyTorch issue 95022: the second template's name has the add and relu that the first one runs.
TEST_F(Explain, AKernelsNodesAreWhatItRunsAndNotWhatItIsNamedAfter) {
    succeed({"import", unpack("matmul_epilogue")});
    EXPECT_THAT(lines("calls", {"name", "nodes"}),
                ElementsAre(ContainsRegex("mm add relu$"), "triton_tem_fused_add_mm_relu_1|mm_1",
                            ContainsRegex("sigmoid mul$")));
    EXPECT_THAT(lines("decisions", {"kind", "verdict", "class"}),
                Contains("template|accepted|measured").Times(2));
    EXPECT_THAT(succeed({"explain", "mm_1", "sigmoid"}),
                AllOf(HasSubstr("1.607x slowdown"), HasSubstr("benchmark, measured")));
}

TEST_F(Explain, ScattersReuseAndPaddingAreDecisionsToo) {
    for (const char* model :
         {"kv_cache_update", "scatter_into_input_view", "scatter_into_temporary", "matmul_padded"}) {
        succeed({"import", unpack(model)});
    }
    EXPECT_THAT(
        lines("decisions", {"model_name", "kind", "verdict"}),
        IsSupersetOf({"kv_cache_update|reinplace|accepted", "scatter_into_temporary|reinplace|accepted",
                      "scatter_into_input_view|reinplace|refused", "matmul_padded|rewrite|accepted",
                      "matmul_padded|template|refused", "kv_cache_update|reuse|accepted"}));
    EXPECT_THAT(lines("decisions", {"reason"}),
                IsSupersetOf({HasSubstr("unsqueeze is a view of the graph's input arg0_1"),
                              HasSubstr("from bf16[4096, 1023] to bf16[4096, 1024]")}));
}

} // namespace
} // namespace fusebench::testing
