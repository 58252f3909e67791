// Two runs, kernel by kernel.
#include "core/support/text.h"
#include "tests/helpers/dumps.h"

#include <fmt/core.h>

namespace fusebench::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

class Compare : public DumpsTest {
protected:
    std::vector<std::string> compared(const std::string& before, const std::string& after,
                                      const std::string& column) const {
        std::vector<std::string> values;
        for (const Record& record : parseCsv(succeed({"compare", before, after, "-o", "-"}))) {
            values.push_back(record.at(column));
        }
        return values;
    }

    /// Of a kernel in a dump, with ten launches of about that time.
    void importWithProfile(const std::string& run, double timeUs, const std::string& gpu = "G") const {
        const std::string wrapper =
            findFile(unpack("matmul_padded") + "/torch_compile_debug", "output_code.py");
        succeed({"import", wrapper, "--run", run, "--name", "m"});
        std::vector<std::string> events;
        for (const Record& kernel : table("kernels", {"--run", run})) {
            for (int i = 0; i < 10; ++i) {
                events.push_back(fmt::format(
                    R"({{"ph": "X", "cat": "kernel", "name": "{}", "pid": 0, "tid": 7, "ts": {}, "dur": {}, "args": {{"device": 0}}}})",
                    kernel.at("kernel_name"), 1000 * events.size(), timeUs + 0.1 * i));
            }
        }
        const std::string profile = fmt::format(
            R"({{"schemaVersion": 1, "deviceProperties": [{{"id": 0, "name": "{}"}}], "traceEvents": [{}]}})",
            gpu, join(events, ","));
        succeed({"import", write(run + "/profile.json", profile), "--run", run, "--name", "m"});
    }

    /// Five profiled steps of a generated kernel and a matmul, and the wall times of ten more.
    void importSteps(const std::string& run, double matmulUs, double wallUs) const {
        succeed({"import", findFile(unpack("matmul_padded") + "/torch_compile_debug", "output_code.py"),
                 "--run", run, "--name", "m"});
        const std::string kernel = table("kernels", {"--run", run}).at(0).at("kernel_name");
        std::vector<std::string> events;
        const auto add = [&](const char* category, const std::string& name, int start, double duration) {
            events.push_back(fmt::format(
                R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 0, "tid": 7, "ts": {}, "dur": {}, "args": {{"device": 0}}}})",
                category, name, start, duration));
        };
        std::vector<std::string> walls;
        for (int step = 0; step < 5; ++step) {
            add("user_annotation", fmt::format("ProfilerStep#{}", step), 1000 * step, 1000);
            add("kernel", kernel, 1000 * step + 10, 20 + 0.1 * step);
            add("kernel", "nvjet_tst_128x128_gemm", 1000 * step + 100, matmulUs + 0.1 * step);
            walls.insert(walls.end(), 2, std::to_string(wallUs + step));
        }
        write(run + "/profile.json",
              R"({"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "G"}], "traceEvents": [)" +
                  join(events, ",") + "]}");
        write(run + "/step_times.json",
              R"({"fusebench_wall_us": [)" + join(walls, ",") + R"(], "device_model": "G", "rank": null})");
        succeed({"import", path(run), "--run", run, "--name", "m"});
    }
};

// tritonparse issue 75: there was no way to compare kernels across runs.
TEST_F(Compare, MatchesKernelsAcrossVersionsOfPyTorch) {
    succeed({"import", unpack("torch-2.4-cpu"), "--run", "old"});
    succeed({"import", unpack("torch-2.14-cpu"), "--run", "new"});
    EXPECT_THAT(compared("old", "new", "relation"),
                UnorderedElementsAre("changed", "changed", "changed", "merged"));
    EXPECT_THAT(compared("old", "new", "before_kernels"),
                Contains("cpp_fused_gelu_gelu_backward_sum_1 cpp_fused_sum_2"));
    EXPECT_THAT(compared("new", "old", "relation"), Contains("split"));
    EXPECT_THAT(compared("old", "old", "relation"), Each("same"));
    EXPECT_THAT(compared("old", "new", "verdict"), Each(""));
    EXPECT_EQ(fusebench({"compare", "old", "new", "--fail-above", "2"}).status, 1)
        << "a CI must not pass on no times";
}

TEST_F(Compare, GoesByWhatKernelsDoAndNotByTheirNumbers) {
    const auto compileAs = [&](const std::string& run, std::vector<std::string> statements,
                               const std::string& fusion) {
        statements.insert(statements.end(), {"m = aten.mean.dim(x, [1], True)", "y = aten.sub.Tensor(x, m)",
                                             "c = aten.cos.default(z)", "return (first, y, c)"});
        succeed({"compile",
                 write(run + "/fx_graph_readable.py",
                       graphText(R"(x: "f32[64, 256]", z: "f32[99]", w: "f32[7]")", statements)),
                 "--run", run, "--set", fusion});
    };
    compileAs("a", {"first = aten.exp.default(w)"}, "fusion=on");
    compileAs("b", {"first = aten.argmax.default(w)"}, "fusion=off");
    EXPECT_THAT(compared("a", "b", "relation"), UnorderedElementsAre("removed", "added", "split", "same"));
}

TEST_F(Compare, FailsOnlyOnAClearRegressionMeasuredAlike) {
    importWithProfile("base", 100);
    importWithProfile("noise", 100.3);
    importWithProfile("slow", 105);
    importWithProfile("elsewhere", 50, "H");
    EXPECT_THAT(compared("base", "noise", "verdict"), Each("too_close_to_call"));
    EXPECT_THAT(compared("base", "slow", "verdict"), Each("slower"));
    EXPECT_THAT(compared("slow", "base", "verdict"), Each("faster"));
    EXPECT_THAT(compared("base", "elsewhere", "ratio"), Each(""));
    EXPECT_NEAR(std::stod(compared("base", "slow", "ratio").at(0)), 105.45 / 100.45, 1e-6);

    succeed({"compare", "base", "noise", "--fail-above", "0"});
    succeed({"compare", "base", "slow", "--fail-above", "6%"});
    const CommandResult slow = fusebench({"compare", "base", "slow", "--fail-above", "2"});
    EXPECT_EQ(slow.status, 1);
    EXPECT_THAT(slow.errors, HasSubstr("5.0% slower"));
    EXPECT_THAT(fusebench({"compare", "base", "elsewhere", "--fail-above", "2"}).errors,
                HasSubstr("not measured alike"));

    expectRefused({"compare", "base", "absent"}, "absent");
    expectRefused({"compare", "base", "slow", "--fail-above", "much"}, "a percentage");
    expectRefused({"compare", "base", "slow", "-o", database()}, "this is the database");
}

TEST_F(Compare, SeesLibraryCallsAndWallTime) {
    importSteps("base", 100, 500);
    importSteps("matmul", 202, 500);
    importSteps("host", 100, 700);
    succeed({"compare", "base", "base", "--fail-above", "1"});
    const CommandResult matmul = fusebench({"compare", "base", "matmul", "--fail-above", "5"});
    EXPECT_EQ(matmul.status, 1);
    EXPECT_THAT(matmul.errors, ::testing::ContainsRegex("84.7% slower: its GPU work .* in matmul kernels"));
    const CommandResult host = fusebench({"compare", "base", "host", "--fail-above", "5"});
    EXPECT_EQ(host.status, 1);
    EXPECT_THAT(host.errors, ::testing::ContainsRegex("39.8% slower: its step .* by the clock"));
}

TEST_F(Compare, NoisyWallTimesAloneDoNotPassAGate) {
    for (const auto& [run, times] :
         {std::pair("a", "1000, 1010, 2100, 990"), {"b", "1850, 1851, 1852, 1853"}}) {
        const std::string file =
            write(std::string(run) + "/step_times.json",
                  fmt::format(R"({{"fusebench_wall_us": [{}], "device_model": "G", "rank": null}})", times));
        succeed({"import", findFile(unpack("matmul_padded") + "/torch_compile_debug", "output_code.py"), file,
                 "--run", run, "--name", "m"});
    }
    EXPECT_EQ(fusebench({"compare", "a", "b", "--fail-above", "5"}).status, 1);
    succeed({"compare", "b", "a", "--fail-above", "5"});
}

} // namespace
} // namespace fusebench::testing
