// Compiling and tuning Inductor's own kernels.
#include "core/support/text.h"
#include "tests/helpers/triton.h"

namespace fusebench::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

using Triton = TritonTest;

TEST_F(Triton, CompilesWithNoGpuToTheRegistersThatTheProfileSaw) {
    succeed({"import", unpack("gpt_block_infer")});
    const auto profiled = table("kernels");
    succeed({"compile", "--origin", "inductor", "--arch", "sm_90"});
    ASSERT_EQ(profiled.size(), 9U);
    for (size_t i = 0; const Record& kernel : table("kernels")) {
        // The profiler reports no fewer than 16.
        EXPECT_EQ(std::max(std::stoi(kernel.at("num_regs")), 16), std::stoi(profiled.at(i).at("num_regs")));
        EXPECT_EQ(kernel.at("shared_bytes"), profiled.at(i++).at("shared_bytes"));
        EXPECT_THAT(kernel.at("resources_of"), StartsWith("sm_90: XBLOCK="));
        EXPECT_EQ(kernel.at("spill_store_bytes"), "0");
    }
    EXPECT_EQ(succeed({"query", "SELECT min(instr(ptx, '.entry triton_')) > 0 AS has FROM store.builds"}),
              "has\r\n1\r\n");
}

// Triton issue 1756: sine's table was counted as a spill.
TEST_F(Triton, AKernelThatDoesNotCompileIsNamedAndTheOthersGoOn) {
    const std::string folder = unpack("varied");
    edit(folder + "/model__6_inference_12.8/output_code.py", "libdevice.tanh(",
         "libdevice.tanh_of_tomorrow(");
    const CommandResult result =
        fusebench({"compile", folder, "--origin", "inductor", "--arch", "sm_80", "--graph", "model__6*"});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.errors, HasSubstr("triton_red_fused_sum_tanh_2 of"));
    EXPECT_THAT(result.errors, HasSubstr("PyTorch 2.11"));
    EXPECT_THAT(result.errors, HasSubstr("tanh_of_tomorrow"));
    const auto kernels = table("kernels", {"--graph", "model__6*"});
    EXPECT_EQ(std::ranges::count_if(kernels, [](const Record& each) { return each.at("num_regs").empty(); }),
              1);
    EXPECT_EQ(kernels.at(0).at("kernel_name"), "triton_poi_fused_sin_0");
    EXPECT_EQ(kernels.at(0).at("spill_store_bytes"), "0");
    EXPECT_GT(std::stoi(kernels.at(0).at("stack_bytes")), 0);
}

TEST_F(Triton, NamesWhatIsMissing) {
    succeed({"import", unpack("layernorm_train")});
    const auto compileWith = [&](const std::string& python) {
        return fusebench({"compile", "--origin", "inductor", "--arch", "sm_90", "--python", python});
    };
    const auto pythonWithout = [&](const std::string& package) {
        write(package + "/sitecustomize.py",
              "import sys\nsys.modules['" + package + "'] = None\nprint('a banner')\n");
        const std::string program =
            write("no " + package, "#!/bin/sh\nPYTHONPATH='" + path(package) + "' exec '" +
                                       torchPython().string() + "' \"$@\"\n");
        std::filesystem::permissions(program, std::filesystem::perms::owner_all);
        return program;
    };
    EXPECT_THAT(compileWith(pythonWithout("torch")).errors, HasSubstr("has no PyTorch; give --python"));
    EXPECT_THAT(compileWith(pythonWithout("triton")).errors, HasSubstr("has no Triton; give --python"));
    EXPECT_THAT(compileWith("false").errors, HasSubstr("false is not a Python"));
    expectRefused({"compile", "--origin", "inductor", "--arch", "sm_90", "--python", path("absent")},
                  "there is no Python");
    expectRefused({"compile", "--origin", "inductor"}, "--arch");
    expectRefused(
        {"compile", "--origin", "inductor", "--arch", "sm_90", unpack("graph_breaks"), "--kernel", "x"},
        "no kernel 'x'");
    expectRefused({"compile", "--origin", "inductor", "--arch", "sm_90", unpack("torch-2.14-cpu")},
                  "no Triton kernel");
    expectRefused({"compile", "--origin", "inductor", "--arch", "sm_90", "--bind", "s1=2"},
                  "no symbolic size 's1'");
    expectRefused({"tune", "--origin", "inductor", "--device", "cpu"}, "tuned on a GPU");
    expectRefused({"apply", "-o", path("out")}, "`tune --origin inductor` does that");
    expectRefused({"apply"}, "either -o DIR");
    expectRefused({"verify"}, "takes a command");
}

// PyTorch issues 103660 and 172819: blocks above the caps drop masks, and descent ran again on a warm cache.
TEST_F(Triton, TunesEveryKindWithinInductorsCapsAndOnlyOnce) {
    const std::vector<std::string> some{unpack("varied"), "--graph", "model__[1459]_*", "--graph",
                                        "model__11_*"};
    const CommandResult first = tuneOnCpu(some);
    EXPECT_EQ(first.status, 0) << first.errors;
    const auto kernels = lines("kernels", {"kernel_name", "verdict", "best_config"});
    EXPECT_THAT(kernels, Contains("triton_poi_fused_exp_0|improved|XBLOCK=16 num_warps=2 num_stages=1"));
    EXPECT_THAT(kernels, Contains(StartsWith("scale_kernel_0|not_tunable|BLOCK=")));
    EXPECT_THAT(kernels, Contains(StartsWith("triton_red_fused_logsumexp_0|not_tunable|")));
    EXPECT_THAT(first.output, HasSubstr("a reduction in deterministic mode"));
    const auto trials = table("trials");
    for (const Record& trial : trials) {
        const Config config = Config::parse(trial.at("config"));
        const std::string& name = trial.at("kernel_name");
        EXPECT_LE(config.find("XBLOCK").value_or(1), name.starts_with("triton_unk") ? 2 : 4096) << name;
        EXPECT_GE(config.find("R0_BLOCK").value_or(256), name.starts_with("triton_spl") ? 256 : 1) << name;
        EXPECT_FALSE(name.starts_with("triton_per") && config.find("R0_BLOCK")) << name;
    }
    EXPECT_THAT(lines("trials", {"status"}), Contains("same_binary"));

    EXPECT_THAT(tuneOnCpu(some).output, HasSubstr("0 trials measured"));
    EXPECT_EQ(table("trials").size(), trials.size());
    EXPECT_EQ(lines("kernels", {"kernel_name", "verdict", "best_config"}), kernels);
}

TEST_F(Triton, TimesPyTorchsOwnConfigsOfTheCostliestKernel) {
    const CommandResult result = tuneOnCpu({unpack("matmul_epilogue"), "--top", "1", "--baseline-only"});
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_THAT(lines("trials", {"kernel_name", "status"}), ElementsAre("triton_tem_fused_add_mm_relu_1|ok"));
    EXPECT_THAT(result.output, HasSubstr("it is a template"));

    tuneOnCpu({unpack("varied"), "--kernel", "triton_poi_fused_exp_0", "--baseline-only"});
    EXPECT_THAT(lines("trials", {"config"}, {"--model", "varied"}),
                ElementsAre("XBLOCK=1024 num_warps=4 num_stages=1", "XBLOCK=512 num_warps=8 num_stages=1"));
    EXPECT_THAT(lines("kernels", {"verdict"}, {"--kernel", "triton_poi_fused_exp_0"}),
                ElementsAre("baseline_only"));
}

TEST_F(Triton, BoundSizesReplaceTheHintsAndHaveTheirOwnTrials) {
    const std::string folder = unpack("dynamic_shapes");
    tuneOnCpu({folder, "--top", "1", "--baseline-only"});
    const Record hinted = table("trials").at(0);
    const CommandResult result = tuneOnCpu({"--top", "1", "--baseline-only", "--bind", "s77=2"});
    EXPECT_THAT(result.output, HasSubstr("0 known already")) << result.errors;
    const Record bound = table("trials").back();
    EXPECT_EQ(hinted.at("timed_sizes"), "xnumel=4718592");
    EXPECT_EQ(bound.at("timed_sizes"), "xnumel=2359296");
    EXPECT_NEAR(std::stod(bound.at("peak_bytes")) / std::stod(hinted.at("peak_bytes")), 0.5, 0.001);
}

TEST_F(Triton, AMixOrderKernelWithSymbolicRowsKeepsItsRowBlock) {
    const auto largestBlock = [&](const std::string& name, const std::string& rows) {
        const std::string wrapper =
            replaceAll(smallLayerNormBackward(unpack("layernorm_train")), "    xnumel = 32768\n", rows);
        tuneOnCpu({write(name + "/output_code.py", wrapper), "--kernel", "triton_per*"});
        int64_t largest = 0;
        for (const std::string& config : lines("trials", {"config"}, {"--model", name})) {
            largest = std::max(largest, Config::parse(config).find("XBLOCK").value_or(0));
        }
        return largest;
    };
    EXPECT_GT(largestBlock("fixed", "    xnumel = 64\n"), 1);
    EXPECT_EQ(largestBlock("symbolic", ""), 1);
}

TEST_F(Triton, ReportsTheSetupThatWasAskedForAndKeepsTheWinner) {
    const auto latest = [&] { return lines("kernels", {"verdict"}, {"--kernel", "triton_poi_fused_exp_0"}); };
    tuneOnCpu({unpack("varied"), "--kernel", "triton_poi_fused_exp_0"});
    ASSERT_THAT(latest(), ElementsAre("improved"));
    const std::string winner =
        lines("kernels", {"best_config"}, {"--kernel", "triton_poi_fused_exp_0"}).at(0);
    tuneOnCpu({"--kernel", "triton_poi_fused_exp_0", "--baseline-only", "--fresh"});
    EXPECT_THAT(latest(), ElementsAre("baseline_only"));
    tuneOnCpu({"--kernel", "triton_poi_fused_exp_0", "--budget", "0.001s", "--fresh"});
    EXPECT_THAT(succeed({"apply", "-o", path("out"), "--device", "cpu"}), HasSubstr(winner));
}

TEST_F(Triton, SaysWhenIntegersOfUnknownRangeAreZero) {
    const auto recipeOf = [&](const std::string& name, const std::string& body) {
        const std::string script =
            "import sys\nsys.path.insert(0, sys.argv[1])\nfrom fusebench.triton.data import Dataflow\n"
            "print(*Dataflow(sys.argv[2], dict.fromkeys([sys.argv[3], 'in_ptr1']), True).recipe(sys.argv[3], "
            "'i64'))";
        return runCommand({torchPython(), "-B", "-c", script, fixture("../../resources/python"), body, name})
            .output;
    };
    EXPECT_EQ(recipeOf("in_ptr0",
                       "a = tl.load(in_ptr0 + x)\nb = minimum(maximum(a, 0), 999)\ntl.load(in_ptr1 + 64*b)"),
              "uniform 0 1000\n");
    EXPECT_EQ(recipeOf("arg_N", "a = tl.load(arg_N + x)\nb = minimum(a, 8)"), "zero 0 0\n");

    const std::string folder = unpack("kv_cache_update");
    std::string wrapper = readFile(findFile(folder + "/torch_compile_debug", "output_code.py"));
    wrapper = replaceAll(replaceAll(wrapper, "tl.device_assert(", "print("), "tl.where(", "tl.fma(");
    const CommandResult result =
        tuneOnCpu({write("cut/output_code.py", wrapper), "--kernel", "*index_put*", "--baseline-only"});
    EXPECT_THAT(result.output, HasSubstr("timed with 0 in in_ptr0, whose range is unknown")) << result.errors;
}

} // namespace
} // namespace fusebench::testing
