// A real GPU: on this host, behind a real sshd, and handed out by a real Slurm.
#include "tests/helpers/machine.h"
#include "tests/helpers/servers.h"
#include "tests/helpers/tuning_run.h"

#include <csignal>

namespace fusebench::testing {
namespace {

using ::testing::Each;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class GpuRoutes : public TuningRunTest, public ::testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        SKIP_WITHOUT_GPU();
        if (GetParam() != "local" && !std::filesystem::exists(serverFolder())) {
            GTEST_SKIP() << "there are no servers in build/servers";
        }
        if (GetParam() == "ssh") {
            login_.emplace(path(""), variablesThatFindCuda());
            route_ = {"--device", "ssh://behind/cuda:0"};
        } else if (GetParam() == "slurm") {
            if (!SlurmCluster::fitsOnLoopback()) {
                GTEST_SKIP() << "Slurm would listen beyond loopback";
            }
            cluster_.emplace();
            route_ = {"--launcher", "srun --gres=gpu:1 -c 2"};
        }
    }

    std::vector<std::string> there(std::vector<std::string> command) const {
        command.insert(command.begin() + 1, route_.begin(), route_.end());
        return command;
    }

private:
    /// A login has none of our environment.
    static std::vector<std::string> variablesThatFindCuda() {
        std::vector<std::string> variables;
        for (const std::string name : {"PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_VISIBLE_DEVICES"}) {
            if (const char* value = std::getenv(name.c_str())) {
                variables.push_back('"' + name + "=" + value + '"');
            }
        }
        return variables;
    }

    std::optional<SshServer> login_;
    std::optional<SlurmCluster> cluster_;
    std::vector<std::string> route_{"--device", "cuda:0"};
};

TEST_P(GpuRoutes, DevicesTellsWhatNvmlKnows) {
    const Json gpu = Json::parse(succeed(there({"devices", "--json"}))).at(0);
    EXPECT_THAT(gpu.at("device").get<std::string>(), EndsWith("cuda:0"));
    EXPECT_THAT(gpu.at("uuid").get<std::string>(), StartsWith("GPU-"));
    EXPECT_GT(gpu.at("memory_bytes"), gpu.at("used_bytes"));
    EXPECT_TRUE(gpu.at("used_bytes").is_number() && gpu.at("load").is_number()) << gpu;
}

TEST_P(GpuRoutes, ATuningSurvivesItsWorkersAndGoesOnAfterItsOwnDeath) {
    const std::vector<std::string> command = there({"tune", model(24)});
    Background tuning = start(command);
    const size_t before = waitForTrials(3).size();
    for (const pid_t id : markedProcesses(path(""), "fusebench-worker")) {
        ::kill(id, SIGKILL);
    }
    const auto earlier = waitForTrials(std::max(before, storedTrials().size()) + 3);
    ::kill(tuning.id(), SIGKILL);
    EXPECT_EQ(tuning.wait().status, 128 + SIGKILL) << "the kill came too late to show anything";
    expectSound(earlier);

    EXPECT_GE(expectComplete(start(command).wait(), earlier).at("known_trials"), earlier.size());
    EXPECT_THAT(lines("trials", {"device"}), Each(EndsWith("cuda:0")));
    EXPECT_THAT(lines("trials", {"timer"}), Each("cupti"));
    EXPECT_THAT(succeed(there({"run"})), HasSubstr("checked against the fp64 reference"));
}

TEST_P(GpuRoutes, WinnersTakeInARealModelAndKeepItRight) {
    const auto withModel = [&](std::vector<std::string> command, const char* steps) {
        command.insert(command.end(),
                       {"--", "env", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"), gpuPython(),
                        fixture("triton/varied.py"), steps, "mix_order", "lookups", "two_sizes"});
        return fusebench(there(command));
    };
    const CommandResult captured = withModel({"capture"}, "9");
    ASSERT_EQ(captured.status, 0) << captured.errors;
    succeed(there({"tune", "--origin", "inductor", "--python", gpuPython()}));
    EXPECT_THAT(lines("trials", {"status"}), Each(Not("wrong_output")));
    succeed(there({"apply", "-o", path("winners"), "--python", gpuPython()}));
    const CommandResult verified = withModel({"verify", "--module", path("winners")}, "1000000");
    EXPECT_EQ(verified.status, 0) << verified.errors;
    EXPECT_THAT(verified.output, HasSubstr("The results equal eager PyTorch's."));
    EXPECT_THAT(lines("verifications", {"status", "benchmarks", "step_pairs"}), Each("took|0|20"));
}

INSTANTIATE_TEST_SUITE_P(By, GpuRoutes, ::testing::Values("local", "ssh", "slurm"),
                         [](const auto& each) { return each.param; });

using VisibleGpus = TuningRunTest;

TEST_F(VisibleGpus, AreTheOnlyOnesListedOrUsed) {
    SKIP_WITHOUT_GPU();
    const std::string uuid = firstGpu().value().uuid;
    const auto seeing = [&](const std::string& visible, std::vector<std::string> command) {
        command.insert(command.begin(), {"env", "CUDA_VISIBLE_DEVICES=" + visible,
                                         programFolder() / "fusebench", "--db", database()});
        return runCommand(command);
    };
    EXPECT_THAT(seeing(uuid, {"devices"}).output, HasSubstr(uuid));
    EXPECT_EQ(seeing(uuid, {"run", model(1), "--device", uuid.substr(0, 12)}).status, 0);
    EXPECT_THAT(seeing("", {"devices"}).output, Not(HasSubstr("cuda:")));
    EXPECT_THAT(seeing("", {"run", "--device", uuid}).errors, HasSubstr("there is no GPU"));
}

} // namespace
} // namespace fusebench::testing
