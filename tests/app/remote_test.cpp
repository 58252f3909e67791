// Other hosts, through a real sshd and a real Slurm, with cpu workers.
#include "core/support/shell.h"
#include "tests/helpers/servers.h"
#include "tests/helpers/tuning_run.h"

#include <csignal>
#include <thread>

namespace fusebench::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::StartsWith;

int totalOf(const Json& result, const char* column) {
    int total = 0;
    for (const Json& worker : result.at("workers")) {
        total += worker.at(column).get<int>();
    }
    return total;
}

class Ssh : public TuningRunTest {
protected:
    void SetUp() override {
        if (!std::filesystem::exists(serverFolder())) {
            GTEST_SKIP() << "there is no sshd in build/servers";
        }
        server.emplace(path(""), std::vector<std::string>{"ONLY_THERE=yes"});
    }

    std::optional<SshServer> server;
};

TEST_F(Ssh, SpreadsKernelsOverHostsByTheUsersOwnConfiguration) {
    EXPECT_THAT(succeed({"devices", "--device", "ssh://behind"}), HasSubstr("ssh://behind/cpu"));
    const std::vector<std::string> command{"tune", model(), "--device", "ssh://gpubox/cpu,ssh://behind/cpu"};
    const Json result = expectComplete(start(command).wait());
    EXPECT_EQ(totalOf(result, "kernels"), 6);
    EXPECT_THAT(lines("trials", {"device"}),
                AllOf(Contains("ssh://gpubox/cpu"), Contains("ssh://behind/cpu")));
    EXPECT_EQ(succeed({"query", "SELECT count(DISTINCT identity || device_uuid) AS n FROM store.trials"}),
              "n\r\n6\r\n")
        << "one kernel's times are from one device";
    EXPECT_EQ(expectComplete(start(command).wait()).at("new_trials"), 0);
    EXPECT_THAT(succeed({"run", "--device", "ssh://gpubox/cpu"}),
                HasSubstr("checked against the fp64 reference"));
}

TEST_F(Ssh, ADroppedConnectionIsMadeAgain) {
    Background tuning = start({"tune", model(), "--device", "ssh://gpubox/cpu"});
    const auto earlier = waitForTrials(2);
    ::kill(markedProcesses(path(""), "ssh").at(0), SIGKILL);
    const CommandResult result = tuning.wait();
    EXPECT_EQ(totalOf(expectComplete(result, earlier), "losses"), 1);
    EXPECT_THAT(result.errors, HasSubstr("ssh://gpubox/cpu was lost"));
}

TEST_F(Ssh, AHostThatIsDownDoesNotHoldUpTheOthers) {
    const CommandResult result =
        start({"tune", model(2), "--device", "ssh://off/cpu,ssh://off/cuda:0,ssh://gpubox/cpu"}).wait();
    const Json workers = expectComplete(result).at("workers");
    EXPECT_THAT(result.errors, HasSubstr("warning: ssh://off: ssh started no worker"));
    EXPECT_EQ(workers.at(0).at("state"), "lost");
    EXPECT_EQ(workers.at(2).at("kernels"), 2);
    EXPECT_THAT(succeed({"devices", "--device", "ssh://off,ssh://gpubox"}), HasSubstr("ssh://gpubox/cpu"));
}

TEST_F(Ssh, CtrlCReachesOnlyUsSoTheBestSoFarIsKept) {
    Background tuning = start({"tune", model(), "--device", "ssh://gpubox/cpu"});
    const auto earlier = waitForTrials(1);
    ::kill(-tuning.id(), SIGINT);
    const CommandResult result = tuning.wait();
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_EQ(totalOf(Json::parse(result.output), "losses"), 0);
    EXPECT_THAT(lines("kernels", {"best_us"}), Contains(::testing::Ne("")));
    expectSound(earlier);
}

TEST_F(Ssh, SaysWhatIsWrongWithAHost) {
    const auto errorsWith = [&](const std::string& device, const std::string& program) {
        const CommandResult result =
            fusebench({"tune", model(1), "--device", device, "--worker-program", program});
        EXPECT_NE(result.status, 0);
        return result.errors;
    };
    EXPECT_THAT(errorsWith("ssh://off/cpu", "fusebench-worker"),
                HasSubstr("ssh://off: ssh started no worker"));
    EXPECT_THAT(errorsWith("ssh://gpubox/cpu", "absent"),
                AllOf(HasSubstr("absent"), HasSubstr("--worker-program")));
    EXPECT_THAT(errorsWith("ssh://gpubox/cuda:99", "fusebench-worker"),
                HasSubstr("ssh://gpubox: there is no GPU"));
    const std::string old =
        write("old", "#!/bin/sh\necho '@fusebench-hello 1 0.0.9 2 box'; cat >/dev/null\n");
    std::filesystem::permissions(old, std::filesystem::perms::owner_all);
    EXPECT_THAT(errorsWith("ssh://gpubox/cpu", old),
                HasSubstr("is of version 0.0.9 (protocol 1), and this program of"));
    write("old", "#!/bin/sh\nprintf '@fusebench-hello 1 0.'\n");
    EXPECT_THAT(errorsWith("ssh://gpubox/cpu", old), HasSubstr("ssh started no worker"));
    for (const char* name :
         {"ssh://-oProxyCommand=x/cpu", "ssh://a b/cpu", "ssh://a;b/cpu", "ssh:///cpu", "ssh://gpubox/tpu"}) {
        expectRefused({"tune", model(1), "--device", name}, "is not a device");
    }
    EXPECT_FALSE(std::filesystem::exists(database()));
}

TEST_F(Ssh, UsersTextStaysTextOnTheWayAndCapturedFilesComeBack) {
    const std::string odd = R"x(it's a "$(touch pwned)"; `touch pwned` \ * ! #)x";
    std::filesystem::create_symlink(programFolder() / "fusebench-worker", server->home() / odd);
    const CommandResult result = fusebench(
        {"capture", "--device", "ssh://gpubox/cpu", "--worker-program", "~/" + odd, "--launcher",
         "env 'WORD=a b;$HOME'", "--chdir", unpack("matmul_padded"), "--keep", path("kept"), "--", "sh", "-c",
         R"(echo "$ONLY_THERE $WORD $0"; cp -r torch_compile_debug "$FUSEBENCH_CAPTURE_FOLDER"; exit 3)",
         odd});
    EXPECT_EQ(result.status, 3) << result.errors;
    EXPECT_EQ(result.output, "yes a b;$HOME " + odd + "\n");
    EXPECT_FALSE(std::filesystem::exists(server->home() / "pwned"));
    EXPECT_TRUE(readFile(findFile(path("kept"), "output_code.py")) ==
                readFile(findFile(path("matmul_padded/torch_compile_debug"), "output_code.py")));
    EXPECT_THAT(lines("graphs", {"origin"}), Contains("inductor"));
    expectRefused({"capture", "--device", "ssh://gpubox/cpu", "--", "absent"}, "absent");

    Background endless = start({"capture", "--device", "ssh://gpubox/cpu", "--", "sleep", "1000"});
    ASSERT_TRUE(eventually([&] { return !markedProcesses(path(""), "sleep").empty(); }));
    ::kill(endless.id(), SIGKILL);
    expectSound({});
}

TEST_F(Ssh, TritonCompilesThereAndVerifyRunsThere) {
    if (!std::filesystem::exists(torchPython())) {
        GTEST_SKIP() << "PyTorch is not installed in build/torch";
    }
    makePythonOnCpu(server->home()); // By a name that means nothing here.
    const std::vector<std::string> there{"--device", "ssh://gpubox/cpu", "--python", "./python_on_cpu"};
    const auto with = [&](std::vector<std::string> words) {
        words.insert(words.end(), there.begin(), there.end());
        return words;
    };
    succeed(with({"tune", unpack("varied/model__9_inference_15.11"), "--origin", "inductor"}));
    ::unsetenv("FUSEBENCH_TRITON_ON_CPU");
    EXPECT_THAT(lines("trials", {"device", "generator"}),
                AllOf(::testing::SizeIs(::testing::Gt(5)), Each(StartsWith("ssh://gpubox/cpu|"))));
    succeed(with({"apply", "-o", path("tuned")}));
    const CommandResult verified =
        fusebench({"verify", "--device", "ssh://gpubox/cpu", "--module", path("tuned"), "--", "sh", "-c",
                   R"(cd "$FUSEBENCH_CAPTURE_FOLDER"; echo $ONLY_THERE task.* modules/*)"});
    EXPECT_THAT(verified.output, StartsWith("yes task.json modules/fusebench_winners.py"));
    EXPECT_THAT(verified.errors, HasSubstr("launched none of the tuned kernels"));
    EXPECT_THAT(fusebench({"compile", "--origin", "inductor", "--arch", "sm_90", "--device", "ssh://gpubox",
                           "--python", "absent"})
                    .errors,
                HasSubstr("there is no Python"));
}

TEST_F(Ssh, OptimizeRunsThereKeepsItsSearchThereAndBringsACopy) {
    if (!std::filesystem::exists(torchPython())) {
        GTEST_SKIP() << "PyTorch is not installed in build/torch";
    }
    const Json report = Json::parse(succeed(
        {"optimize", "--device", "ssh://gpubox/cpu", "--steps", "12", "--budget", "10m", "--json", "--", "sh",
         "-c", R"(test "$ONLY_THERE" && exec env "$@")", "sh", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"),
         torchPython(), fixture("capture/train.py"), "--steps", "100000000"}));
    EXPECT_GT(report.at("step").at(0).at("after_us"), 0);
    EXPECT_GE(report.at("regions").size(), 2U);
    const Path there = findFile(server->home(), "fusebench.db");
    for (const std::string name : {"graphs", "regions", "plans", "trials", "outcomes"}) {
        const std::string query = "SELECT count(*) AS n FROM store." + name;
        EXPECT_EQ(succeed({"query", query}),
                  runCommand({programFolder() / "fusebench", "--db", there, "query", query}).output)
            << name;
    }
    EXPECT_THAT(lines("trials", {"status"}), Contains("ok"));
}

class Slurm : public TuningRunTest {
protected:
    void SetUp() override {
        if (!std::filesystem::exists(serverFolder()) || !SlurmCluster::fitsOnLoopback()) {
            GTEST_SKIP() << "there is no Slurm in build/servers, or it would listen beyond loopback";
        }
        cluster.emplace();
    }

    static void waitForQueue(const std::string& states) {
        EXPECT_TRUE(eventually([&] { return SlurmCluster::queue() == states; })) << SlurmCluster::queue();
    }

    std::optional<SlurmCluster> cluster;
};

TEST_F(Slurm, WorkersQueueArePreemptedAndComeBack) {
    Background tuning =
        start({"tune", model(16), "--device", "cpu", "--launcher", "srun --label", "--workers", "3"});
    waitForQueue("PD R R");
    const auto earlier = waitForTrials(3);
    EXPECT_EQ(runCommand({"srun", "-p", "urgent", "-c", "2", "true"}).status, 0);
    const CommandResult result = tuning.wait();
    const Json report = expectComplete(result, earlier);
    EXPECT_EQ(totalOf(report, "preemptions"), 2) << result.errors;
    EXPECT_EQ(totalOf(report, "losses"), 0);
    EXPECT_EQ(totalOf(report, "kernels"), 16);
    EXPECT_THAT(result.errors, HasSubstr("was pre-empted"));
    waitForQueue("");
}

TEST_F(Slurm, NoJobOutlivesItsCommandAndABadRequestIsNamed) {
    Background tuning =
        start({"tune", model(), "--device", "cpu", "--launcher", "srun --gres=gpu:1", "--workers", "2"});
    waitForQueue("PD R");
    const auto earlier = waitForTrials(1);
    ::kill(tuning.id(), SIGKILL);
    expectSound(earlier);
    waitForQueue("");
    const CommandResult refused = fusebench({"tune", "--launcher", "srun -p absent"});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.errors, HasSubstr("Invalid partition"));
    EXPECT_THAT(fusebench({"tune", "--device", "cpu", "--launcher", "srun -n 2"}).errors,
                HasSubstr("several workers answer"));
    expectRefused({"tune", "--workers", "2"}, "--workers is for a --launcher");
    expectRefused({"tune", "--launcher", "srun 'a"}, "quote is not closed");
}

TEST_F(Slurm, BehindSshAQueuedJobIsCancelledToo) {
    const SshServer login(path(""), {"SLURM_CONF=" + std::string(std::getenv("SLURM_CONF"))});
    const std::string srun = quoteWords({serverFolder() / "usr/bin/srun", "-c", "2"});
    Background tuning =
        start({"tune", model(16), "--device", "ssh://gpubox/cpu", "--launcher", srun, "--workers", "2"});
    waitForQueue("PD R");
    Background blocker(path("other"), {"srun", "-c", "2", "-p", "urgent", "sleep", "1000"});
    EXPECT_TRUE(eventually([] { return SlurmCluster::queue() == "PD PD R"; }));
    ::kill(tuning.id(), SIGKILL);
    waitForQueue("R");
    runCommand({"scancel", "--me"});
    waitForQueue("");
}

using Launchers = TuningRunTest;

TEST_F(Launchers, AStalledConnectionBlamesNoConfigAndAFreshSearchGoesOnAfterALoss) {
    const std::string launcher = write("launcher", R"(echo $$ >"$0.id"; exec "$@")");
    Background tuning = start(
        {"tune", model(), "--device", "cpu", "--launcher", "sh " + launcher, "--timeout", "2s", "--fresh"});
    const auto signal = [&](int number) { ::kill(std::stoi(readFile(launcher + ".id")), number); };
    waitForTrials(2);
    signal(SIGSTOP);
    std::this_thread::sleep_for(std::chrono::milliseconds(2500));
    signal(SIGCONT);
    const auto earlier = waitForTrials(storedTrials().size() + 2);
    signal(SIGKILL);
    EXPECT_EQ(totalOf(expectComplete(tuning.wait(), earlier), "losses"), 1);
    EXPECT_EQ(
        succeed({"query", "SELECT count(DISTINCT identity || config) = count(*) AS n FROM store.trials"}),
        "n\r\n1\r\n");
}

TEST_F(Launchers, ACapturedCommandThatIgnoresCtrlCEndsWithItsFront) {
    for (std::vector<std::string> command :
         {std::vector<std::string>{"capture"}, {"capture", "--launcher", "env", "--device", "cpu"}}) {
        command.insert(command.end(), {"--", "sh", "-c", "trap '' INT; sleep 1000; true"});
        Background capturing = start(command);
        ASSERT_TRUE(eventually([&] {
            return !markedProcesses(path(""), "sleep").empty() &&
                   !markedProcesses(path(""), "fusebench-worker").empty();
        }));
        ::kill(capturing.id(), SIGKILL);
        EXPECT_TRUE(eventually([&] { return markedProcesses(path("")).empty(); }));
    }
}

TEST_F(Launchers, AConfigThatFoundTheDiskFullIsBuiltAgain) {
    const std::string compiler = write("full-c++", R"(#!/bin/sh
        for word; do case $word in *.cpp) grep -q 'XBLOCK = 512' "$word" && mkdir "$0.once" 2>/dev/null &&
            { printf 'kernel.cpp:1: error\nld: No space left on device' >&2; exit 1; } ;; esac; done
        exec c++ "$@")");
    std::filesystem::permissions(compiler, std::filesystem::perms::owner_all);
    const std::vector<std::string> command{"tune", model(1),     "--device",
                                           "cpu",  "--launcher", "env FUSEBENCH_CXX=" + compiler};
    succeed(command);
    ASSERT_THAT(lines("trials", {"config", "status"}), Contains("XBLOCK=512|out_of_memory"));
    succeed(command);
    EXPECT_THAT(lines("trials", {"config", "status"}), Contains("XBLOCK=512|ok"));
}

TEST_F(Launchers, UnlikeDevicesEachTuneEveryKernelAndStayApart) {
    const std::string compiler =
        write("other-c++", "#!/bin/sh\n[ $1 = --version ] && echo Another || exec c++ \"$@\"\n");
    std::filesystem::permissions(compiler, std::filesystem::perms::owner_all);
    const std::string launcher =
        write("launcher", R"(mkdir "$0.once" 2>/dev/null && export FUSEBENCH_CXX=$1; shift; exec "$@")");
    const Json result = expectComplete(start({"tune", model(2), "--device", "cpu", "--workers", "2",
                                              "--launcher", "sh " + launcher + " " + compiler})
                                           .wait());
    EXPECT_EQ(totalOf(result, "kernels"), 4);
    EXPECT_EQ(succeed({"query", "SELECT count(DISTINCT setup_id || identity) AS n FROM store.outcomes"}),
              "n\r\n4\r\n");
}

} // namespace
} // namespace fusebench::testing
