// `emit`, its packages inside real PyTorch, and the figures that say whether tuning can still pay.
#include "tests/helpers/machine.h"
#include "tests/helpers/processes.h"
#include "tests/helpers/triton.h"

namespace fusebench::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class Emitted : public DumpsTest,
                public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {};

TEST_P(Emitted, WorksInPyTorch) {
    const auto& [device, name] = GetParam();
    if (device != "cpu") {
        SKIP_WITHOUT_GPU();
    }
    const CommandResult result = runCommand({gpuPython(), sourceFolder() / "tests/app/emitted.py",
                                             programFolder() / "fusebench", device, path(""), name});
    EXPECT_THAT(result.output, HasSubstr(name + " passed")) << result.errors;
}

const auto caseName = [](const auto& each) {
    return std::get<0>(each.param) + "_" + std::get<1>(each.param);
};

INSTANTIATE_TEST_SUITE_P(Cases, Emitted,
                         ::testing::Combine(::testing::Values("cpu", "cuda"),
                                            ::testing::Values("matches_eager_results", "refuses_other_inputs",
                                                              "checks_at_first_use", "trains_a_llama")),
                         caseName);
// TorchVersions runs these on the cpu.
INSTANTIATE_TEST_SUITE_P(MoreCases, Emitted,
                         ::testing::Combine(::testing::Values("cuda"),
                                            ::testing::Values("trains_a_model", "runs_only_its_own_graphs",
                                                              "follows_pytorch")),
                         caseName);

class Emit : public DumpsTest {
protected:
    std::string writeGraph(const std::string& name, const std::vector<std::string>& statements) const {
        return write(name + "/fx_graph_readable.py", graphText(R"(x: "f32[512, 256]")", statements));
    }

    const std::vector<std::string> centre{"m = aten.mean.dim(x, [1], True)", "y = aten.sub.Tensor(x, m)",
                                          "return (y,)"};
};

TEST_F(Emit, TakesTheWinnersAndSaysWhatWasNotTuned) {
    const std::vector<std::string> emit{"emit", writeGraph("centre", centre), "-o", path("out"), "--device",
                                        "cpu"};
    EXPECT_THAT(fusebench(emit).errors, HasSubstr("1 of 1 kernel is not tuned"));
    succeed({"tune", "--device", "cpu", "--cache", "warm"});
    const std::string stale = write("out/kernels/of_an_earlier_plan.cpp", "");
    EXPECT_THAT(fusebench(emit).errors, Not(HasSubstr("not tuned")));
    EXPECT_THAT(readFile(path("out/plan.json")), HasSubstr(table("kernels").at(0).at("best_config")));
    EXPECT_FALSE(std::filesystem::exists(stale));
}

TEST_F(Emit, WritesCudaWithoutAGpuAndJoinsAPair) {
    const CommandResult result =
        fusebench({"emit", unpack("layernorm_train"), "-o", path("out"), "--arch", "sm_90"});
    EXPECT_THAT(result.output, HasSubstr("Call out.run(...)")) << result.errors;
    EXPECT_THAT(readFile(findFile(path("out/kernels"), "layernorm_train")), HasSubstr("__launch_bounds__"));
    EXPECT_THAT(fusebench({"emit", "--graph", "forward", "-o", path("out")}).errors,
                HasSubstr("no backward graph that fits"));
}

TEST_F(Emit, JoinsNoPairWhoseGradientsCouldBeWrong) {
    const auto emitPair = [&](const std::string& folder, const std::string& op, const std::string& results) {
        write(folder + "/model__0_forward_1.0/fx_graph_readable.py",
              graphText(R"(primals_1: "f32[8, 8]")",
                        {"y = aten." + op + ".default(primals_1)", "a = aten.slice.Tensor(y, 1, 0, 4)",
                         "v = aten.view.default(primals_1, [-1])", "return (" + results + ", primals_1)"}));
        write(folder + "/model__0_backward_3.1/fx_graph_readable.py",
              graphText(R"(primals_1: "f32[8, 8]", tangents_1: "f32[8, 8]")",
                        {"d = aten." + op + ".default(primals_1)", "g = aten.mul.Tensor(tangents_1, d)",
                         "return (g,)"}));
        return fusebench({"emit", path(folder), "--name", "m", "--run", folder, "-o", path("out")}).errors;
    };
    EXPECT_THAT(emitPair("one", "exp", "y"), Not(HasSubstr("no gradient")));
    EXPECT_THAT(emitPair("part", "exp", "a, y"), HasSubstr("no gradient"));
    EXPECT_THAT(emitPair("alias", "exp", "y, v"), HasSubstr("no gradient"));
    emitPair("other", "sinh", "y");
    succeed({"import", path("other"), "--name", "m", "--run", "one"});
    EXPECT_THAT(fusebench({"emit", "--run", "one", "-o", path("out")}).errors,
                HasSubstr("compiled several times"));
}

TEST_F(Emit, LeavesOutWhatPyTorchCouldNotRunRightly) {
    writeGraph("all/good", centre);
    // PyTorch keeps the offset and the storage of a sliced operand, and we do not.
    writeGraph("all/strided", {"s = aten.slice.Tensor(x, 0, 8, 16)", "n = aten.select.int(x, 0, 0)",
                               "p = aten.select_scatter.default(s, n, 0, 1)",
                               "y: \"f32[4]\" = aten.as_strided.default(p, [4], [1], 0)", "return (y,)"});
    writeGraph("all/untyped", {"y = aten.mystery.default(x)", "return (y,)"});
    const CommandResult result = fusebench({"emit", path("all"), "-o", path("out")});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.errors, HasSubstr("strides that only PyTorch knows"));
    EXPECT_THAT(result.errors, HasSubstr("does not say what y is"));
    EXPECT_THAT(result.output, HasSubstr("Call out.run(...)"));
}

TEST_F(Emit, TakesNoWinnerOfAnotherArchitecture) {
    succeed(
        {"tune", writeGraph("centre", centre), "--device", firstGpu() ? "cuda:0" : "cpu", "--cache", "warm"});
    EXPECT_THAT(fusebench({"emit", "-o", path("out"), "--arch", "sm_86"}).errors,
                HasSubstr("1 of 1 kernel is not tuned"));
}

TEST_F(Emit, AFullDiskLeavesTheEarlierPackage) {
    if (!canMount()) {
        GTEST_SKIP() << "there are no user namespaces";
    }
    succeed({"emit", writeGraph("centre", centre), "-o", path("out"), "--arch", "sm_90"});
    const CommandResult result = runCommand({"unshare", "-Urm", "sh", "-ec",
                                             R"(mkdir "$1/small"; mount -t tmpfs -o size=1m none "$1/small"
        cp -r "$1/out" "$1/small"; cat /dev/zero >"$1/small/filler" 2>/dev/null || true
        "$0" emit --db "$1/data/test.db" -o "$1/small/out" --arch sm_80 || echo failed
        diff -r "$1/out" "$1/small/out" && echo whole)",
                                             programFolder() / "fusebench", path("")});
    EXPECT_EQ(result.output, "failed\nwhole\n") << result.errors;
}

TEST_F(Emit, KeepsOffOtherFolders) {
    const std::string graph = writeGraph("centre", centre);
    write("mine/__init__.py", "precious");
    expectRefused({"emit", graph, "-o", path("mine")}, "not of an emitted package");
    expectRefused({"emit", graph}, "-o DIR");
    expectRefused({"emit", graph, "-o", path("out"), "--arch", "hopper"}, "such as sm_90");
}

using Headroom = Emit;

TEST_F(Headroom, FollowsFromTheBytesTheTimeAndTheMeasuredCopyRate) {
    succeed({"compile", writeGraph("centre", centre), "--set", "fusion=off"});
    EXPECT_EQ(lines("graphs", {"floor_bytes", "floor_us"}).at(0), "1048576|");
    EXPECT_EQ(table("kernels").at(0).at("of_copy_rate"), "");
    EXPECT_THAT(succeed({"tune", "--device", "cpu", "--cache", "warm"}),
                HasSubstr("for its 1.0 MiB of inputs and outputs"));
    const Record graph = table("graphs").at(0);
    const double rate = std::stod(graph.at("copy_rate_gb_s"));
    EXPECT_NEAR(std::stod(graph.at("floor_us")) * rate, 1048.576, 0.01);
    double totalUs = 0;
    for (const Record& kernel : table("kernels")) {
        const double bandwidth = std::stod(kernel.at("bytes_moved")) / std::stod(kernel.at("best_us")) / 1000;
        EXPECT_NEAR(std::stod(kernel.at("bandwidth_gb_s")) / bandwidth, 1, 1e-4);
        EXPECT_NEAR(std::stod(kernel.at("of_copy_rate")) * rate / bandwidth, 1, 1e-4);
        totalUs += std::stod(kernel.at("best_us"));
    }
    EXPECT_NEAR(std::stod(graph.at("kernels_us")) / totalUs, 1, 1e-4);
    EXPECT_GT(std::stod(graph.at("kernels_floor_us")), 1.4 * std::stod(graph.at("floor_us")))
        << "x is read twice";
    succeed({"tune", "--device", "cpu", "--cache", "warm"});
    EXPECT_EQ(table("graphs").at(0).at("copy_rate_gb_s"), graph.at("copy_rate_gb_s"));
}

} // namespace
} // namespace fusebench::testing
