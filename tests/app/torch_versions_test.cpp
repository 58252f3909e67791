// All that hooks into PyTorch, with the oldest version that the tests need and with the newest.
#include "core/support/json.h"
#include "tests/helpers/triton.h"

namespace fusebench::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class TorchVersions : public TritonTest, public ::testing::WithParamInterface<std::string> {
protected:
    const std::string python = programFolder().parent_path() / GetParam() / "bin/python";

    /// With a cache of the test's own. Variables may come first.
    std::vector<std::string> withScript(std::vector<std::string> command, const std::string& script) const {
        command.insert(command.end(), {"env", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"), python, script});
        return command;
    }

    /// The winners are tuned on the cpu, so the fake GPU has its name.
    std::vector<std::string> withFakeCuda(std::vector<std::string> command) const {
        command = withScript(std::move(command), fixture("triton/fake_cuda.py"));
        command.push_back(Json::parse(succeed({"devices", "--json"})).back().at("model"));
        return command;
    }
};

TEST_P(TorchVersions, CudaKernelsAreCapturedTunedAppliedAndVerified) {
    const std::string winners = "XBLOCK=16 num_warps=2\nXBLOCK=16 num_warps=2\n";
    EXPECT_THAT(succeed(withFakeCuda({"capture", "--"})), Not(HasSubstr("XBLOCK=16")));
    EXPECT_THAT(lines("graphs", {"kernels", "library_calls", "gaps"}), ElementsAre("2|1|"));
    succeed({"tune", "--origin", "inductor", "--device", "cpu", "--cache", "warm", "--python",
             makePythonOnCpu(path(""), python)});

    succeed({"apply", "-o", path("out"), "--device", "cpu", "--python", python});
    std::vector<std::string> user = withFakeCuda({});
    user.push_back(path("out/fusebench_winners.py"));
    const CommandResult pinned = runCommand(user);
    EXPECT_EQ(pinned.output, winners) << pinned.errors;

    succeed(withFakeCuda({"verify", "--module", path("out"), "--"}));
    EXPECT_THAT(lines("verifications", {"status"}), ElementsAre("took", "took"));
    EXPECT_THAT(lines("verifications", {"before_config"}), Each(Not(HasSubstr("XBLOCK=16"))));

    succeed({"apply", "--best-config", "--cache-dir", path("cache"), "--device", "cpu", "--python", python});
    const CommandResult cached = runCommand(withFakeCuda(
        {"env", "TORCHINDUCTOR_COORDINATE_DESCENT_TUNING=1", "TORCHINDUCTOR_DYNAMIC_SCALE_RBLOCK=0"}));
    EXPECT_EQ(cached.output, winners) << cached.errors;
}

TEST_P(TorchVersions, InductorFusesAPairThatItsHeuristicRefused) {
    const auto script = [&](std::vector<std::string> command) {
        command.emplace_back("--");
        return fusebench(withScript(command, fixture("capture/unshared.py")));
    };
    ASSERT_EQ(script({"capture", "--no-profile"}).status, 0);
    const CommandResult illegal = fusebench({"apply", "-o", path("out"), "--fuse", "sum_1,sum_2"});
    EXPECT_EQ(illegal.status, 1) << illegal.output;
    EXPECT_THAT(succeed({"apply", "-o", path("out"), "--fuse", "sin,cos"}),
                HasSubstr("import fusebench_fusions"));

    const CommandResult without = script({"verify"});
    EXPECT_EQ(without.status, 1);
    EXPECT_THAT(without.errors, HasSubstr("sin and cos were not fused"));
    const CommandResult forced = script({"verify", "--module", path("out"), "--json"});
    EXPECT_EQ(forced.status, 0) << forced.errors;
    EXPECT_EQ(Json::parse(forced.output).at("fusions").at(0).at("status"), "fused");

    // As a user would import it. Nothing else may change.
    write("out/user.py", "import fusebench_fusions\n" + readFile(fixture("capture/unshared.py")));
    succeed(withScript({"capture", "--no-profile", "--"}, path("out/user.py")));
    EXPECT_THAT(succeed({"explain", "sin", "cos"}), HasSubstr("are fused"));
    EXPECT_THAT(succeed({"explain", "sin", "exp"}), HasSubstr("not fused"));
}

TEST_P(TorchVersions, AnEmittedBackendRunsOnlyItsOwnGraphs) {
    const CommandResult result =
        runCommand({python, sourceFolder() / "tests/app/emitted.py", programFolder() / "fusebench", "cpu",
                    path(""), "runs_only_its_own_graphs", "trains_a_model", "follows_pytorch"});
    EXPECT_THAT(result.output, HasSubstr("follows_pytorch passed")) << result.errors;
}

INSTANTIATE_TEST_SUITE_P(With, TorchVersions, ::testing::Values("torch", "torch-newest"),
                         [](const auto& each) { return replaceAll(each.param, "-", "_"); });

} // namespace
} // namespace fusebench::testing
