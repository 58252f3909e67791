// The command line, end to end, on the cpu device.
#include "core/support/text.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"
#include "tests/helpers/program.h"

namespace fusebench::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Key;

class Commands : public ProgramTest {
protected:
    const std::string softmax = fixture("numerics/softmax_odd");
};

TEST_F(Commands, ImportNamesModelsAfterFoldersAndChangesNothingTheSecondTime) {
    EXPECT_EQ(fusebench({"import", fixture("suite")}).errors, "");
    const std::string before = readFile(database());
    EXPECT_THAT(succeed({"import", fixture("suite")}), HasSubstr("10 graphs in run run-1: 0 new"));
    EXPECT_TRUE(readFile(database()) == before);
    const auto graphs = table("graphs", {"--model", "layernorm*"});
    ASSERT_EQ(graphs.size(), 2U);
    EXPECT_EQ(graphs[0].at("phase"), "forward");
    EXPECT_EQ(graphs[1].at("graph"), "model__0_backward_3.1");
    EXPECT_EQ(graphs[1].at("nodes"), "21");
    EXPECT_EQ(graphs[1].at("torch_version"), "2.11.0+cu130");
    EXPECT_EQ(graphs[1].at("kernel_launches"), "") << "there is no plan yet, and unknown is not 0";
}

TEST_F(Commands, AChangedFileBecomesAnotherGraphAndRunsStayApart) {
    succeed({"import",
             write("net.py", graphText("x: \"f32[4]\"", {"y = aten.neg.default(x)", "return (y,)"})), "--run",
             "before"});
    succeed(
        {"import", write("net.py", graphText("x: \"f32[4]\"", {"y = aten.abs.default(x)", "return (y,)"}))});
    succeed({"import", path("net.py"), "--run", "after"});
    EXPECT_EQ(table("graphs", {"--run", "before"}).at(1).at("graph"), "net~2");
    EXPECT_EQ(table("graphs").size(), 1U);
    EXPECT_THAT(succeed({"runs", "--json"}), HasSubstr("\"run\": \"after\""));
}

TEST_F(Commands, ALayoutFoundLaterReplacesTheAssumedOne) {
    const Path original = fixture("suite/rope/model__0_inference_0.0");
    write("rope/fx_graph_readable.py", readFile(original / "fx_graph_readable.py"));
    EXPECT_THAT(fusebench({"compile", path("rope")}).errors, HasSubstr("assumed to be contiguous"));
    write("rope/fx_graph_runnable.py", readFile(original / "fx_graph_runnable.py"));
    EXPECT_THAT(succeed({"import", path("rope")}), HasSubstr("1 new or changed"));
    ASSERT_EQ(table("graphs").size(), 1U);
    EXPECT_EQ(table("graphs")[0].at("origin"), "")
        << "the plan that rested on the assumption is no longer current";
}

TEST_F(Commands, TheTablesHaveTheirContractColumns) {
    succeed({"tune", softmax, "--device", "cpu", "--budget", "0"});
    succeed({"export", "--all", "-o", path("new/folder")});
    const std::map<std::string, std::string> contract{
        {"graphs", "phase nodes kernel_launches library_calls peak_bytes"},
        {"kernels", "kernel_name kind launches bytes_moved num_regs spill_store_bytes spill_load_bytes "
                    "shared_bytes baseline_us best_us best_config"},
        {"decisions", "kind first second verdict class reason"},
        {"trials", "kernel_name device config status time_us num_regs spill_store_bytes"},
        {"memory", "step name live_bytes"}};
    for (const auto& [name, columns] : contract) {
        const std::string text = readFile(path("new/folder/" + name + ".csv"));
        EXPECT_TRUE(text.starts_with("model_name,"));
        const std::string all = columns + " graph origin run torch_version gpu";
        for (const std::string_view column : split(all, ' ')) {
            EXPECT_THAT(parseCsv(text).at(0), Contains(Key(std::string(column)))) << name;
        }
    }
    EXPECT_EQ(table("graphs").at(0).at("peak_bytes"), std::to_string(2 * 7 * 1001 * 4));
    EXPECT_EQ(table("kernels").at(0).at("num_regs"), "");
    EXPECT_EQ(table("kernels").at(0).at("search_complete"), "0");
    EXPECT_EQ(table("trials").size(), 1U) << "even no budget gives the starting config's time";
}

TEST_F(Commands, UsersTextStaysText) {
    const std::string name = "=cmd|' /C calc'!A0, \"naïve\"\n'); DROP TABLE runs; --";
    succeed({"compile", softmax, "--name", name, "--run", "a,b", "--sources", path("out")});
    EXPECT_EQ(table("graphs").at(0).at("model_name"), "'" + name);
    EXPECT_EQ(table("graphs", {"--model", name}).at(0).at("run"), "a,b");
    succeed({"compile", softmax, "--name", "../up", "--sources", path("out")});
    EXPECT_FALSE(std::filesystem::exists(path("up")));
}

TEST_F(Commands, ARepeatedTuneAddsNoTrialUnlessItIsFreshOrTheSetupDiffers) {
    EXPECT_THAT(succeed({"tune", softmax, "--device", "cpu"}), HasSubstr("7007 output elements checked"));
    const auto trials = table("trials");
    const auto kernels = table("kernels");
    ASSERT_GE(trials.size(), 3U);
    EXPECT_LE(std::stod(kernels.at(0).at("best_us")), std::stod(kernels[0].at("baseline_us")));

    EXPECT_THAT(succeed({"tune", "--device", "cpu", "--json"}), HasSubstr("\"new_trials\": 0"));
    EXPECT_EQ(table("trials"), trials);
    EXPECT_EQ(table("kernels"), kernels);
    EXPECT_THAT(succeed({"tune", softmax, "--device", "cpu", "--run", "other", "--name", "renamed"}),
                HasSubstr("\n0 trials measured"));
    EXPECT_EQ(table("trials").size(), trials.size());

    EXPECT_THAT(succeed({"tune", "--device", "cpu", "--fresh", "--budget", "0"}),
                HasSubstr("1 trial measured"));
    EXPECT_THAT(succeed({"tune", "--device", "cpu", "--cache", "warm", "--budget", "0"}),
                HasSubstr("1 trial measured"));
    // Triton issue 11373: after a compiler upgrade, the old winner was twice as slow.
    const std::string upgraded =
        write("c++", "#!/bin/sh\n[ \"$1\" = --version ] && echo 'c++ 99' || exec c++ \"$@\"\n");
    std::filesystem::permissions(upgraded, std::filesystem::perms::owner_all);
    EXPECT_THAT(runCommand({"env", "FUSEBENCH_CXX=" + upgraded, programFolder() / "fusebench", "tune", "--db",
                            database(), "--device", "cpu", "--budget", "0"})
                    .output,
                HasSubstr("1 trial measured"));
}

TEST_F(Commands, CtrlCKeepsTheBestSoFar) {
    const std::string script = R"("$0" tune "$2" --db "$1" --device cpu -q & tuner=$!
        for try in $(seq 600); do "$0" export trials --db "$1" 2>/dev/null | grep -q ,ok, && break; sleep 0.05; done
        kill -INT $tuner; wait $tuner)";
    const CommandResult result = runCommand(
        {"sh", "-c", script, programFolder() / "fusebench", database(), fixture("ops/reductions")});
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(result.output, HasSubstr("did not finish"));
    const auto kernels = table("kernels");
    EXPECT_TRUE(std::any_of(kernels.begin(), kernels.end(),
                            [](const Record& row) { return !row.at("best_us").empty(); }));
}

TEST_F(Commands, TopTakesTheKernelsThatMoveTheMost) {
    succeed({"tune", fixture("numerics/row_and_column_sums"), "--device", "cpu", "--top", "1"});
    const auto kernels = table("kernels");
    const bool firstIsLarger =
        std::stoll(kernels.at(0).at("bytes_moved")) > std::stoll(kernels.at(1).at("bytes_moved"));
    EXPECT_NE(kernels[firstIsLarger ? 0 : 1].at("best_us"), "");
    EXPECT_EQ(kernels[firstIsLarger ? 1 : 0].at("best_us"), "");
}

TEST_F(Commands, RunWritesTheOutputsAndTheInputsAsTheyStand) {
    const Path folder = fixture("ops/mutation");
    succeed({"run", folder, "--device", "cpu", "--inputs", folder / "inputs.safetensors", "--outputs",
             path("out.safetensors")});
    EXPECT_TRUE(tensorsMatch(readSafetensors(readFile(path("out.safetensors")), ""),
                             readSafetensors(readFile(folder / "expected.safetensors"), "")));
}

TEST_F(Commands, AnOpThatCannotBeCompiledIsNamedAndTheRestIsPlanned) {
    const std::string file =
        write("net.py", graphText("x: \"f32[4, 4]\"", {"y: \"f32[4, 4]\" = torch.ops.mine.magic.default(x)",
                                                       "z = aten.relu.default(y)", "return (z,)"}));
    EXPECT_THAT(fusebench({"compile", file}).errors, HasSubstr("mine.magic.default"));
    EXPECT_EQ(table("graphs").at(0).at("library_calls"), "1");
    EXPECT_EQ(table("graphs").at(0).at("kernel_launches"), "1");
    const CommandResult run = fusebench({"run", "--device", "cpu"});
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.errors, HasSubstr("mine.magic.default"));
    EXPECT_THAT(succeed({"tune", "--device", "cpu"}), HasSubstr("fused_relu_0"));
}

TEST_F(Commands, SettingsAndSizesMakeAnotherPlanAndTheOldOneIsKept) {
    const std::string file =
        write("net.py",
              graphText("n: \"Sym(s0)\", x: \"f32[s0, 8]\"",
                        {"m = aten.amax.default(x, [1], True)", "y = aten.sub.Tensor(x, m)", "return (y,)"}));
    expectRefused({"compile", file}, "s0");
    expectRefused({"compile", file, "--bind", "s1=3"}, "'s1'");
    succeed({"compile", file, "--bind", "s0=3"});
    succeed({"compile", "--set", "fusion=off"});
    EXPECT_EQ(table("graphs").at(0).at("settings"), "fusion=off s0=3");
    EXPECT_THAT(succeed({"run", "--device", "cpu"}), HasSubstr("2 kernel launches"));
    EXPECT_EQ(table("graphs", {"--all-plans"}).at(0).at("kernel_launches"), "1");
}

TEST_F(Commands, AnArchitectureGivesRegistersAndSpillsWithNoGpu) {
    if (!hasNvrtc()) {
        GTEST_SKIP() << "this build has no CUDA";
    }
    expectRefused({"compile", fixture("suite/rope"), "--arch", "sm_1"}, "'sm_1'");
    succeed({"compile", fixture("suite/rope"), "--arch", "sm_90"});
    const Record kernel = table("kernels").at(0);
    EXPECT_GT(std::stoi(kernel.at("num_regs")), 8);
    EXPECT_EQ(kernel.at("spill_store_bytes"), "0");
    EXPECT_EQ(kernel.at("best_us"), "");
}

} // namespace
} // namespace fusebench::testing
