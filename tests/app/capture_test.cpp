// Captures real PyTorch runs on the CPU.
#include "core/support/text.h"
#include "tests/helpers/dumps.h"

namespace fusebench::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;

class Capture : public DumpsTest {
protected:
    /// The one that tests/run installs.
    const std::string python = programFolder().parent_path() / "torch/bin/python";

    CommandResult train(const std::string& run, const std::vector<std::string>& arguments) const {
        std::vector<std::string> command{"capture", "--run",
                                         run,       "--",
                                         "env",     "TORCHINDUCTOR_CACHE_DIR=" + path("cache"),
                                         python,    fixture("capture/train.py")};
        command.insert(command.end(), arguments.begin(), arguments.end());
        return fusebench(command);
    }
};

// PyTorch issue 133118: the fusion log was empty on a cache hit.
TEST_F(Capture, GivesInductorsPlanDecisionsAndProfileOnAWarmCacheAndAfterACrash) {
    if (!std::filesystem::exists(python)) {
        GTEST_SKIP() << "PyTorch is not installed in build/torch";
    }
    const CommandResult plain = runCommand(
        {"env", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"), python, fixture("capture/train.py"), "3"});
    const CommandResult captured = train("warm", {"3"});
    EXPECT_EQ(captured.status, 3) << captured.errors;
    EXPECT_EQ(captured.output, plain.output);
    EXPECT_THAT(lines("graphs", {"model_name", "phase", "origin", "gaps"}),
                ElementsAre("train|forward|inductor|", "train|backward|inductor|"));
    EXPECT_THAT(lines("decisions", {"kind", "derived"}), Contains("fuse|0"));
    EXPECT_EQ(table("steps").size(), 10U);

    EXPECT_EQ(train("killed", {"--crash", "kill"}).status, 128 + 9);
    EXPECT_EQ(table("graphs").size(), 2U);
    EXPECT_EQ(table("graphs").at(0).at("run"), "killed");
}

TEST_F(Capture, EachIsARunOfItsOwnAndTwoSufficeForAComparison) {
    if (!std::filesystem::exists(python)) {
        GTEST_SKIP() << "PyTorch is not installed in build/torch";
    }
    for (int round = 0; round < 2; ++round) {
        succeed({"capture", "--", "env", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"), "TORCH_COMPILE_DEBUG=1",
                 "TORCH_COMPILE_DEBUG_DIR=" + path("mine"), python, fixture("capture/train.py")});
    }
    EXPECT_THAT(lines("graphs", {"run"}), ElementsAre("run-2", "run-2"));
    EXPECT_GE(table("wall_steps").size(), 10U);
    EXPECT_THAT(succeed({"compare", "run-1", "run-2", "--fail-above", "10000"}), HasSubstr("by the clock"));
    EXPECT_NE(findFile(path("mine"), "output_code.py"), "") << "the user asked for these dumps";
}

TEST_F(Capture, FindsEachStallAtItsLineAndRecordsModulesAndTheOptimizer) {
    if (!std::filesystem::exists(python)) {
        GTEST_SKIP() << "PyTorch is not installed in build/torch";
    }
    const Path script = fixture("capture/stalls.py");
    const auto at = [source = readFile(script)](const std::string& kind, const std::string& mark) {
        const std::string before = source.substr(0, source.find("# " + mark));
        return kind + "|" + std::to_string(std::ranges::count(before, '\n') + 1);
    };
    succeed({"capture", "--", "env", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"), python, script});
    EXPECT_THAT(lines("findings", {"kind", "line"}),
                IsSupersetOf({at("data_loading", "LOADER"), at("data_loading", "GENERATOR"),
                              at("sync", "SYNC"), at("graph_break", "BREAK"), at("host_code", "SLEEP")}));
    EXPECT_THAT(lines("findings", {"subject"}), Contains(HasSubstr("guard failed: mode ==")));
    EXPECT_THAT(lines("modules", {"module", "phase"}),
                IsSupersetOf(
                    {"blocks.*.up|forward", "blocks.*.up|backward", "head|backward", "optimizer|optimizer"}));
    EXPECT_THAT(lines("memory_owners", {"owner"}), Contains("optimizer state"));
}

TEST_F(Capture, ACommandThatCompilesNothingKeepsItsOutputAndStatus) {
    const CommandResult result = fusebench({"capture", "--", "sh", "-c", "echo \"$0\"; exit 7", "--help"});
    EXPECT_EQ(result.status, 7);
    EXPECT_EQ(result.output, "--help\n");
    EXPECT_THAT(result.errors, HasSubstr("nothing was imported"));
    expectRefused({"capture", "--", path("missing")}, "missing");
    expectRefused({"capture"}, "takes a command");
}

} // namespace
} // namespace fusebench::testing
