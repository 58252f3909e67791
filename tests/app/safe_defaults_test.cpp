// Commands that could give a wrong figure, or give up too much, if they took the easy way.
#include "tests/helpers/dumps.h"
#include "tests/helpers/machine.h"
#include "tests/helpers/processes.h"

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class SafeDefaults : public DumpsTest {
protected:
    std::string writeGraph(const std::string& name, const std::string& parameters,
                           const std::vector<std::string>& statements) const {
        return write(name + "/fx_graph_readable.py", graphText(parameters, statements));
    }
};

TEST_F(SafeDefaults, AGpuThatCannotBeUsedIsNoReasonToTakeTheCpu) {
    if (firstGpu() || !hasNvrtc()) {
        GTEST_SKIP() << "it needs CUDA's libraries and no GPU";
    }
    const std::string source = write("old.cpp", R"(extern "C" int nvmlInit_v2() { return 0; }
        extern "C" int nvmlDeviceGetCount_v2(unsigned* count) { *count = 1; return 0; })");
    ASSERT_EQ(runCommand({"c++", "-shared", "-fPIC", source, "-o", path("libnvidia-ml.so.1")}).status, 0);
    std::vector<std::string> tune{
        "env",
        "-u",
        "CUDA_VISIBLE_DEVICES",
        "LD_LIBRARY_PATH=" + path(""),
        programFolder() / "fusebench",
        "--db",
        database(),
        "tune",
        writeGraph("m", R"(x: "f32[8]")", {"y = aten.cos.default(x)", "return (y,)"}),
        "--baseline-only"};
    const CommandResult refused = runCommand(tune);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.errors, HasSubstr("there is a GPU, but it cannot be used"));
    tune.insert(tune.end(), {"--device", "cpu"});
    EXPECT_EQ(runCommand(tune).status, 0);
}

TEST_F(SafeDefaults, AGraphThatFailsIsNamedAndTheOthersAreFinished) {
    writeGraph("all/good", R"(x: "f32[8]")", {"y = aten.cos.default(x)", "return (y,)"});
    writeGraph("all/unsized", R"(x: "f32[s0]")", {"y = aten.cos.default(x)", "return (y,)"});
    const CommandResult result = fusebench({"tune", path("all"), "--device", "cpu", "--baseline-only"});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.errors, ::testing::ContainsRegex("unsized.*left out"));
    EXPECT_THAT(lines("trials", {"status"}), ElementsAre("ok"));

    writeGraph("all/huge", R"(x: "f32[1099511627776]")", {"y = aten.sin.default(x)", "return (y,)"});
    const CommandResult emitted = fusebench({"emit", path("all"), "--device", "cpu", "-o", path("out")});
    EXPECT_THAT(emitted.errors, ::testing::ContainsRegex("huge[^\n]*no room[^\n]*left out"));
    EXPECT_THAT(emitted.output, HasSubstr("Call out.run(...)"));
}

TEST_F(SafeDefaults, AnExperimentalBuildIsNotTheKernelsAndTemplatesHaveSharedMemory) {
    if (!hasNvrtc()) {
        GTEST_SKIP() << "there is no NVRTC";
    }
    const std::string graph =
        writeGraph("m", R"(a: "bf16[512, 512]", b: "bf16[512, 512]")",
                   {"c = aten.mm.default(a, b)", "d = aten.relu.default(c)", "return (d,)"});
    succeed({"compile", graph, "--arch", "sm_90", "--set", "force_template=on"});
    const Record own = table("kernels").at(0);
    EXPECT_GT(std::stoi(own.at("shared_bytes")), 8192);
    succeed({"compile", "--arch", "sm_90", "--set", "force_template=on", "--kernel", own.at("kernel_name"),
             "--config", "CLUSTER=1"});
    EXPECT_EQ(table("kernels").at(0), own);
}

TEST_F(SafeDefaults, ThePeakHasResultsThatNobodyUses) {
    succeed({"compile", "--plan-only",
             writeGraph("m", R"(x: "f32[1024]")",
                        {"s = aten.sort.default(x)", R"(v: "f32[1024]" = s[0])", "return (v,)"})});
    EXPECT_THAT(lines("graphs", {"peak_bytes"}), ElementsAre(std::to_string(1024 * (4 + 4 + 8))));
}

TEST_F(SafeDefaults, TwoSamplesThatDisagreeGiveNoTime) {
    const std::string wrapper = findFile(unpack("matmul_padded") + "/torch_compile_debug", "output_code.py");
    const auto profiledAs = [&](const std::string& run, int firstUs, int secondUs) {
        succeed({"import", wrapper, "--run", run, "--name", "m"});
        const std::string event = R"({"ph": "X", "cat": "kernel", "pid": 0, "tid": 7, "name": ")" +
                                  table("kernels").at(0).at("kernel_name");
        const std::string profile = R"({"schemaVersion": 1, "traceEvents": [)" + event +
                                    R"(", "ts": 0, "dur": )" + std::to_string(firstUs) + "}, " + event +
                                    R"(", "ts": 1000, "dur": )" + std::to_string(secondUs) + "}]}";
        succeed({"import", write(run + "/profile.json", profile), "--run", run, "--name", "m"});
        return table("kernels").at(0).at("profile_us");
    };
    EXPECT_EQ(profiledAs("steady", 63, 65), "64");
    EXPECT_EQ(profiledAs("disturbed", 63, 442), "");
}

TEST_F(SafeDefaults, AReadOnlyDatabaseOfTheFirstFormatServesEveryCommandThatOnlyShows) {
    if (!canMount()) {
        GTEST_SKIP() << "there are no user namespaces";
    }
    write("data/test.db", runCommand({"xz", "-dc", fixture("databases/format_1.db.xz")}).output);
    const std::string run =
        "$(\"$0\" --db \"$1/data/test.db\" query 'SELECT run FROM graphs LIMIT 1' | tail -n 1 | tr -d '\\r')";
    for (const std::string& command : std::vector<std::string>{
             "runs", "summary", "export kernels", "query 'SELECT * FROM store.trials'", "report -o $1/r.html",
             "draw --model softmax_odd -o $1/g.svg", "compile --plan-only", "compare " + run + " " + run,
             "emit --model softmax_odd --device cpu -o $1/out", "run --model softmax_odd --device cpu"}) {
        const CommandResult result = runCommand(
            {"unshare", "-Urm", "sh", "-ec",
             R"(mount --bind "$1/data" "$1/data"; mount -o remount,bind,ro "$1/data"; "$0" --db "$1/data/test.db" )" +
                 command,
             programFolder() / "fusebench", path("")});
        EXPECT_EQ(result.status, 0) << command << ": " << result.errors;
    }
}

TEST(Planning, StopsWhenAsked) {
    const Job job;
    *job.stop = true;
    const Graph graph = graphOf(R"(x: "f32[8, 8]")", {"a = aten.sum.dim_IntList(x, [1])",
                                                      "b = aten.amax.default(x, [1])", "return (a, b)"});
    EXPECT_THROW(compile(graph, {}, job), Stopped);
}

} // namespace
} // namespace fusebench::testing
