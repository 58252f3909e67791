// Handing winners back. The real Inductor reads what `apply` wrote, as far as it can with no GPU.
#include "core/support/text.h"
#include "tests/helpers/triton.h"

#include <fmt/core.h>

namespace fusebench::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

constexpr const char* mixOrder = "triton_per_fused_native_layer_norm_native_layer_norm_backward_0";
constexpr const char* cast = "triton_poi_fused_native_layer_norm_backward_1";
constexpr const char* freshChoice = "XBLOCK=512 num_warps=8 num_stages=1";

class Apply : public TritonTest {
protected:
    void tune() {
        const std::string folder = unpack("layernorm_train");
        cache = folder + "/inductor_cache";
        const CommandResult result =
            tuneOnCpu({write("a 'model\"/output_code.py", smallLayerNormBackward(folder))});
        ASSERT_EQ(result.status, 0) << result.errors;
        for (const Record& kernel : table("kernels")) {
            best[kernel.at("kernel_name")] = kernel.at("best_config");
            ASSERT_EQ(kernel.at("verdict"), "improved");
        }
    }

    /// For each kernel of the backward graph: its config, and whether Inductor takes that as final.
    std::vector<std::string> load(std::vector<std::string> command = {}, const std::string& module = "") {
        command.insert(command.begin(), "env");
        command.insert(command.end(), {torchPython(), fixture("triton/load_kernels.py"), cache});
        command.insert(command.end(), module.empty() ? 0 : 1, module);
        const CommandResult result = runCommand(command);
        EXPECT_EQ(result.status, 0) << result.errors;
        warnings = result.errors;
        std::vector<std::string> kernels;
        for (const std::string_view line : split(result.output, '\n')) {
            kernels.insert(kernels.end(), line.find("backward") != std::string_view::npos ? 1 : 0,
                           std::string(line));
        }
        return kernels;
    }

    std::map<Path, std::string> bestConfigFiles() const {
        std::map<Path, std::string> files;
        for (const Path& file : std::filesystem::recursive_directory_iterator(cache)) {
            if (file.extension() == ".best_config" && file.parent_path().parent_path() == cache) {
                files[file] = readFile(file);
            }
        }
        return files;
    }

    /// A command that reports as the hook does: 12 steps, in which the cast takes `castUs` with our config.
    CommandResult verifyWith(const std::string& castConfig, double castUs) {
        const auto json = [](const std::string& config) {
            return "{\"" + replaceAll(replaceAll(config, " ", ", \""), "=", "\": ") + "}";
        };
        std::vector<std::string> steps;
        for (int step = 0; step < 12; ++step) {
            const bool isBefore = step % 4 == 1 || step % 4 == 2;
            steps.push_back(fmt::format(
                R"({{"isBefore": {}, "wallUs": {}, "launches": [[0, {}], [1, {}], [1, {}]]}})", isBefore,
                500 + step % 3, isBefore ? 60 : 50, isBefore ? 1 : castUs, isBefore ? 1 : castUs));
        }
        const std::string unlikeTheWinner = replaceAll(best[mixOrder], "warps=", "warps=1");
        const std::string report = write(
            "report",
            fmt::format(
                R"({{"gpu": "G", "steps": [{0}], "launched": [{{"number": 0, "config": {1}, "before": {3}, "benchmarks": 0}},
            {{"number": 1, "config": {2}, "before": {4}, "benchmarks": 0}}]}})",
                join(steps, ", "), json(best[mixOrder]), json(castConfig), json(unlikeTheWinner),
                json(freshChoice)));
        return fusebench(
            {"verify", "--", "sh", "-c", R"(cp "$0" "$FUSEBENCH_CAPTURE_FOLDER/report-1.json")", report});
    }

    std::string cache;
    std::string warnings;
    std::map<std::string, std::string> best;
};

// Triton issue 11373: after an upgrade, the old winner was twice as slow.
TEST_F(Apply, TheModulePinsEveryWinnerAndKnowsWhereItDoesNotBelong) {
    tune();
    const CommandResult applied = fusebench({"apply", "-o", path("out")});
    EXPECT_THAT(applied.output, HasSubstr("import fusebench_winners")) << applied.errors;
    const std::string module = path("out/fusebench_winners.py");
    EXPECT_THAT(load({}, module),
                UnorderedElementsAre(fmt::format("{} {} final compiled_late", mixOrder, best[mixOrder]),
                                     fmt::format("{} {} final compiled_late", cast, best[cast])));
    EXPECT_THAT(load({"PRETEND_GPU=another"}, module), Each(EndsWith(" open")));
    EXPECT_THAT(warnings, HasSubstr("stale, and not used: they were tuned on"));

    EXPECT_EQ(runCommand({"env", "TRITON_INTERPRET=1", "python3", "-S", module}).status, 0)
        << "it must not touch PyTorch";

    EXPECT_THAT(load({"PRETEND_TORCH=3.0.0"}, module), Each(EndsWith(" open")));
    EXPECT_THAT(warnings, HasSubstr("this runs with PyTorch 3.0.0"));

    // The wrapper sizes the workspace for the split, so our config would write beyond it.
    for (const Path& file : std::filesystem::recursive_directory_iterator(cache)) {
        if (file.extension() == ".py") {
            writeFile(file, replaceAll(replaceAll(readFile(file), "'RSPLIT_SIZE': 16", "'RSPLIT_SIZE': 32"),
                                       "index=0", "index=3"));
        }
    }
    const auto changed = load({}, module);
    EXPECT_THAT(changed, Contains(fmt::format("{} {} final compiled_late", cast, best[cast])));
    EXPECT_THAT(changed, Each(Not(HasSubstr("RSPLIT_SIZE=16"))));

    // The capture was made on an H200, and the tuning was not.
    succeed({"import",
             findFile(findFile(path("layernorm_train/torch_compile_debug"), "model__0_backward"),
                      "fx_graph_runnable.py"),
             findFile(findFile(path("layernorm_train/torch_compile_debug"), "model__0_backward"),
                      "output_code.py"),
             "--name", "real"});
    const CommandResult stale = fusebench({"apply", "-o", path("out"), "--model", "real", "--device", "cpu"});
    EXPECT_THAT(stale.errors,
                ::testing::ContainsRegex("2 winners are left to Inductor, as stale: .*not on NVIDIA H200"));
    EXPECT_EQ(stale.status, 1);
    EXPECT_THAT(readFile(module), Not(HasSubstr(cast)));
}

// PyTorch issue 119698: ranks read a half-written .best_config.
TEST_F(Apply, BestConfigFilesAreFinalToInductorAndCanBeUndone) {
    tune();
    EXPECT_THAT(load(), Each(EndsWith(" open")));
    const auto before = bestConfigFiles();
    const std::vector<std::string> apply{"apply", "--best-config", "--cache-dir", cache};
    EXPECT_THAT(succeed(apply), ::testing::AllOf(HasSubstr("TORCHINDUCTOR_COORDINATE_DESCENT_TUNING=1"),
                                                 HasSubstr("TORCHINDUCTOR_DYNAMIC_SCALE_RBLOCK=0")));
    const auto expected = UnorderedElementsAre(fmt::format("{} {} final", mixOrder, best[mixOrder]),
                                               fmt::format("{} {} final", cast, best[cast]));
    EXPECT_THAT(load(), expected);

    // Inductor's descent has since written one of the files, and a cached graph holds its config.
    Path file;
    for (const auto& entry : bestConfigFiles()) {
        file = before.contains(entry.first) ? file : entry.first;
    }
    const std::string ours = readFile(file);
    edit(file, "\"num_warps\":2", "\"time_taken_ms\":7,\"num_warps\":32");
    std::filesystem::create_hard_link(file, path("reader"));
    const std::string key = Path(findFile(file.parent_path(), "c")).stem();
    const std::string stale =
        write("layernorm_train/inductor_cache/fxgraph/a/b/c", "StaticallyLaunchedAutotuner " + key);
    const std::string other =
        write("layernorm_train/inductor_cache/fxgraph/a/b/d", "StaticallyLaunchedAutotuner of another model");
    succeed(apply);
    EXPECT_EQ(replaceAll(readFile(file), "\"time_taken_ms\":7,", ""), ours);
    EXPECT_THAT(readFile(path("reader")), HasSubstr("\"num_warps\":32"))
        << "the file was not replaced in one step";
    EXPECT_FALSE(std::filesystem::exists(stale));
    EXPECT_TRUE(std::filesystem::exists(other));

    succeed({"apply", "--best-config", "--undo", "--cache-dir", cache});
    EXPECT_EQ(bestConfigFiles(), before);
    expectRefused({"apply", "--best-config", "--undo", "--cache-dir", cache}, "nothing to undo");
    expectRefused({"apply", "--best-config", "--cache-dir", path("absent")}, "no cache");
}

TEST_F(Apply, AWinnerThatLostLeavesTheCacheAndTheOthersStay) {
    tune();
    const std::vector<std::string> apply{"apply", "--best-config", "--cache-dir", cache};
    succeed(apply);
    verifyWith(best[cast], 1.5);
    succeed(apply);
    EXPECT_THAT(load(), UnorderedElementsAre(fmt::format("{} {} final", mixOrder, best[mixOrder]),
                                             EndsWith(" open")));
}

TEST_F(Apply, WarnsWhereOnlySomeWinnersAreBitwise) {
    tune();
    EXPECT_THAT(fusebench({"apply", "-o", path("out")}).errors, Not(HasSubstr("--bitwise")));
    tuneOnCpu({"--kernel", cast, "--bitwise"});
    EXPECT_THAT(fusebench({"apply", "-o", path("out")}).errors, HasSubstr("with --bitwise, but 1 without"));
}

TEST_F(Apply, VerifyTellsWhatTookAndWhatLostIsNotAppliedAgain) {
    tune();
    const CommandResult idle = fusebench({"verify", "--", "true"});
    EXPECT_EQ(idle.status, 1);
    EXPECT_THAT(idle.errors, HasSubstr("launched none of the tuned kernels"));

    const CommandResult missed = verifyWith("XBLOCK=1024 num_warps=4 num_stages=1", 1);
    EXPECT_EQ(missed.status, 1);
    EXPECT_THAT(missed.errors, HasSubstr("1 kernel ran with another config"));
    EXPECT_THAT(lines("verifications", {"status", "after_us"}), ElementsAre("took|50", "other_config|"));

    const CommandResult lost = verifyWith(best[cast], 1.5);
    EXPECT_EQ(lost.status, 0) << lost.errors;
    EXPECT_THAT(lost.output, HasSubstr("1 winner is slower inside the model. Apply again"));
    EXPECT_THAT(lost.output, ::testing::ContainsRegex("Whole step .* too close to call"));
    EXPECT_THAT(lines("verifications", {"before_us", "after_us", "verdict"}),
                ElementsAre("60|50|faster", "2|3|slower"));

    EXPECT_EQ(table("verifications").at(1).at("before_config"), freshChoice);

    succeed({"apply", "-o", path("out")});
    EXPECT_THAT(readFile(path("out/fusebench_winners.py")),
                ::testing::AllOf(HasSubstr(mixOrder), Not(HasSubstr(cast))));
    const Record dropped = table("kernels").at(1);
    EXPECT_EQ(dropped.at("verdict"), "lost_in_model");
    EXPECT_EQ(dropped.at("best_config"), dropped.at("baseline_config"));
    EXPECT_EQ(table("kernels").at(0).at("best_config"), best[mixOrder]);
}

} // namespace
} // namespace fusebench::testing
