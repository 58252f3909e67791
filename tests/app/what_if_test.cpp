// What-ifs, measured choices, and the native plan beside Inductor's, through the command line.
#include "core/support/json.h"
#include "tests/helpers/dumps.h"
#include "tests/helpers/machine.h"
#include "tests/helpers/triton.h"

namespace fusebench::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class WhatIfs : public DumpsTest {
protected:
    /// Three kernels, of which only the first normalises.
    std::string model() const {
        return write("net/fx_graph_readable.py",
                     graphText(R"(x: "f32[64, 256]", w: "f32[256, 8]", z: "f32[64, 8]")",
                               {"m = aten.mean.dim(x, [1], True)", "d = aten.sub.Tensor(x, m)",
                                "mm = aten.mm.default(d, w)", "y = aten.tanh.default(mm)",
                                "s = aten.sum.dim_IntList(z, [0])", "return (y, s)"}));
    }
};

TEST_F(WhatIfs, ASplitMakesANewPlanAndMeasuresOnlyWhatChanged) {
    const std::vector<std::string> command{"compile", model(), "--split", "m,d", "--device", "cpu", "--json"};
    const Json result = Json::parse(succeed(command));
    const Json& totals = result.at("what_ifs").at(0);
    EXPECT_EQ(totals.at("kernel_launches_before"), 3);
    EXPECT_EQ(totals.at("kernel_launches_after"), 4);
    EXPECT_GT(totals.at("bytes_moved_after"), totals.at("bytes_moved_before"));
    EXPECT_GT(totals.at("changed_us_after"), 0);
    EXPECT_THAT(totals.at("measured_on").get<std::string>(), HasSubstr("clock timer"));
    EXPECT_EQ(result.at("changed_steps").size(), 3U);
    EXPECT_THAT(lines("graphs", {"settings", "kernel_launches"}, {"--all-plans"}),
                ElementsAre("|3", "split=m,d|4"));
    EXPECT_THAT(lines("trials", {"kernel_name"}, {"--all-plans"}),
                ElementsAre("fused_mean_sub_0", "fused_mean_1", "fused_sub_2"));
    EXPECT_EQ(Json::parse(succeed(command)).at("what_ifs"), result.at("what_ifs")) << "it measured again";
    EXPECT_THAT(lines("what_ifs", {"settings_after", "kernel_launches_after"}), ElementsAre("split=m,d|4"));

    EXPECT_THAT(succeed({"run", "--device", "cpu"}), HasSubstr("4 kernel launches"));
    EXPECT_THAT(succeed({"explain", "m", "d"}), HasSubstr("Forced apart"));
    EXPECT_THAT(succeed({"compile"}), HasSubstr("3 kernel launches"));
}

TEST_F(WhatIfs, WithNoDeviceThereIsNoTimeAndKernelsMayBeNamed) {
    succeed({"compile", model(), "--set", "fusion=off"});
    const auto names = lines("kernels", {"kernel_name"});
    const std::string mean =
        *std::ranges::find_if(names, [](const std::string& name) { return name.starts_with("fused_mean"); });
    const std::string text = succeed({"compile", "--set", "fusion=off", "--fuse", mean + ",d"});
    EXPECT_THAT(text, HasSubstr("What if fusion=off fuse=m,d"));
    EXPECT_THAT(text, HasSubstr("Kernel launches 4 before, 3 after"));
    EXPECT_THAT(text, HasSubstr("--device measures"));
    EXPECT_THAT(text, Not(HasSubstr("µs")));
}

TEST_F(WhatIfs, AnIllegalFusionFailsWithItsReasonAndStoresNothing) {
    succeed({"compile", model()});
    const CommandResult result = fusebench({"compile", "--fuse", "d,y"});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.errors,
                HasSubstr("d and y cannot be fused. mm must run after the first and before the second"));
    EXPECT_EQ(table("graphs", {"--all-plans"}).size(), 1U);
    expectRefused({"compile", "--fuse", "d"}, "two names");
    expectRefused({"compile", "--split", "d,nothing"}, "no graph has both");
    expectRefused({"compile", "--set", "templates=off"}, "reinplace");
    expectRefused({"compile", unpack("layernorm_train"), "--split", "sub,mul"},
                  "choose one with --model and --graph");
}

TEST_F(WhatIfs, AnEditedConfigIsMeasuredBesideTheStartWithNoSearch) {
    succeed({"import", model()});
    const auto tuneWith = [&](const std::string& kernel, const std::string& config) {
        return std::vector<std::string>{"tune", "--device", "cpu", "--kernel", kernel, "--config", config};
    };
    EXPECT_THAT(succeed(tuneWith("fused_tanh*", "XBLOCK=2")), HasSubstr("XBLOCK=2"));
    EXPECT_THAT(lines("trials", {"config", "status"}),
                ElementsAre(::testing::EndsWith("|ok"), ::testing::MatchesRegex("XBLOCK=2( .*)?.ok")));
    EXPECT_THAT(fusebench(tuneWith("fused_tanh*", "YBLOCK=2")).errors, HasSubstr("YBLOCK cannot be set"));
    EXPECT_EQ(fusebench(tuneWith("fused_tanh*", "XBLOCK=3")).status, 2);
    EXPECT_EQ(table("trials").size(), 2U);
}

TEST_F(WhatIfs, BenchmarkFusionFollowsItsTimesAndWritesTheLosersDown) {
    // Fused, the long chain is computed twice: once for the row's sum, and once for the result.
    std::vector<std::string> statements{"t0 = aten.lift_fresh_copy.default(x)"};
    for (int i = 1; i <= 120; ++i) {
        statements.push_back("t" + std::to_string(i) + " = aten.cos.default(t" + std::to_string(i - 1) + ")");
    }
    statements.insert(statements.end(), {"s = aten.sum.dim_IntList(t120, [1], True)",
                                         "y = aten.div.Tensor(t120, s)", "return (y,)"});
    succeed({"compile", write("chain/fx_graph_readable.py", graphText(R"(x: "f32[8, 256]")", statements)),
             "--set", "benchmark_fusion=on", "--device", "cpu"});
    size_t losers = 0;
    size_t measured = 0;
    for (const Record& decision : table("decisions")) {
        if (decision.at("class") == "measured") {
            const bool isFaster = std::stod(decision.at("fused_us")) <
                                  std::stod(decision.at("first_us")) + std::stod(decision.at("second_us"));
            EXPECT_EQ(decision.at("verdict"), isFaster ? "accepted" : "refused");
            losers += isFaster ? 0 : 1;
            ++measured;
        }
    }
    EXPECT_GT(measured, 0U);
    EXPECT_EQ(table("slow_fusion").size(), losers);
    for (const Record& loser : table("slow_fusion")) {
        EXPECT_GE(std::stod(loser.at("slow_down_ratio")), 1);
    }
}

TEST_F(WhatIfs, TheChoiceOfATemplateIsMeasuredOnTheDeviceAndKept) {
    const std::string file =
        write("mm/fx_graph_readable.py",
              graphText(R"(a: "bf16[16, 32]", b: "bf16[32, 16]")",
                        {"mm = aten.mm.default(a, b)", "y = aten.relu.default(mm)", "return (y,)"}));
    EXPECT_THAT(succeed({"compile", file}), HasSubstr("These times are estimated"));
    EXPECT_THAT(lines("decisions", {"fused_us"}), Each(""));
    EXPECT_THAT(succeed({"compile", "--device", firstGpu() ? "cuda:0" : "cpu"}), HasSubstr("Measured on"));
    EXPECT_THAT(lines("decisions", {"kind", "class"}), Contains("template|measured"));
    EXPECT_THAT(succeed({"compile"}), HasSubstr("Measured on"));
    EXPECT_THAT(succeed({"run"}), HasSubstr("none is further from it"));
}

TEST_F(WhatIfs, SetsTheNativePlanBesideInductors) {
    const std::string text = succeed({"explain", "--side-by-side", unpack("layernorm_train")});
    EXPECT_THAT(text, HasSubstr("They group the ops alike."));
    EXPECT_THAT(text, HasSubstr("inductor  5 launches, 224 MiB"));
    const auto differences = table("groupings");
    ASSERT_EQ(differences.size(), 1U);
    EXPECT_THAT(differences[0].at("graph"), HasSubstr("backward"));
    EXPECT_THAT(differences[0].at("inductor_steps"), HasSubstr("triton_per_fused_native_layer_norm"));
    EXPECT_LT(std::stoll(differences[0].at("native_bytes_moved")),
              std::stoll(differences[0].at("inductor_bytes_moved")));
    EXPECT_EQ(differences[0].at("native_us"), "");
    succeed({"compile", model()});
    expectRefused({"explain", "--side-by-side", "--model", "net"}, "no such plan");
}

TEST_F(WhatIfs, NoPlanOfTheCorpusHasMoreStepsOrAHigherPeakThanInductors) {
    const Path corpus = corpusIn(path("corpus"));
    for (const auto& entry : std::filesystem::directory_iterator(corpus)) {
        for (const char* arch : {"sm_80", "sm_90"}) {
            if (std::filesystem::exists(entry.path() / "metric_table_graph_stats.csv")) {
                succeed({"compile", entry.path(), "--arch", arch});
            }
        }
    }
    const auto theirs = table("graphs", {"--origin", "inductor"});
    const auto ours = table("graphs", {"--origin", "native"});
    ASSERT_EQ(ours.size(), theirs.size());
    ASSERT_THAT(ours, Not(IsEmpty()));
    const auto steps = [](const Record& plan) {
        return std::stoi(plan.at("kernel_launches")) + std::stoi(plan.at("library_calls"));
    };
    for (size_t i = 0; i < ours.size(); ++i) {
        EXPECT_LE(steps(ours[i]), steps(theirs[i])) << ours[i].at("model_name");
        // Each is one kernel that holds just its inputs and outputs. docs/performance.md shows that this
        // pays.
        const bool pays =
            ours[i].at("model_name") == "loop_order_off" || ours[i].at("model_name") == "benchmark_fusion";
        EXPECT_LE(std::stod(ours[i].at("peak_bytes")),
                  pays ? std::stod(ours[i].at("floor_bytes")) : 1.02 * std::stod(theirs[i].at("peak_bytes")))
            << ours[i].at("model_name");
    }
    for (const Record& call : table("calls", {"--origin", "native"})) {
        EXPECT_THAT(call.at("kind") == "library" ? call.at("name") : "aten.mm",
                    ::testing::ContainsRegex("^aten\\.((add|b)?mm|convolution|_scaled_dot_product)"));
    }
}

} // namespace
} // namespace fusebench::testing
