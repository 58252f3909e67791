// torch.compile(backend="fusebench") and `optimize`, inside real PyTorch. The cases are in backend/.
#include "core/support/containers.h"
#include "core/support/json.h"
#include "tests/helpers/machine.h"
#include "tests/helpers/triton.h"

namespace fusebench::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;

using Words = std::vector<std::string>;

class Backend : public TritonTest {
protected:
    void SetUp() override {} // A GPU's host has a PyTorch of its own.

    /// Later variables override earlier ones.
    Words withVariables(const Words& variables, const Words& command) const {
        Words whole{"env",
                    "PYTHONPATH=" + (programFolder().parent_path() / "python").string(),
                    "FUSEBENCH_DB=" + database(),
                    "FUSEBENCH_KEEP=native",
                    "FUSEBENCH_BUDGET=10m",
                    "TORCHINDUCTOR_CACHE_DIR=" + path("cache")};
        append(whole, variables);
        append(whole, command);
        return whole;
    }

    static std::string script(const std::string& name) {
        return sourceFolder() / "tests/app/backend" / (name + ".py");
    }

    std::string start(const Words& variables = {}) const {
        const CommandResult result =
            runCommand(withVariables(variables, {gpuPython(), script("start"), "cpu"}));
        EXPECT_EQ(result.status, 0) << result.errors;
        return result.output;
    }
};

struct Cases {
    std::string name;
    std::string file;
    Words cases;
};

const Cases uses{"uses",
                 "uses",
                 {"graph_breaks_and_recompiles", "convolutions_and_eval", "autocast", "checkpointing",
                  "cuda_graphs", "dropout_follows_the_seed", "writes_into_inputs",
                  "keeps_the_order_of_writes", "a_recomputed_dropout_draws_the_same_mask",
                  "inputs_that_lie_otherwise", "users_own_passes", "plain_inductor_is_left_alone"}};
const Cases ranks{"ranks", "uses", {"ddp_and_fsdp"}};
const Cases rewrites{"rewrites",
                     "rewrites",
                     {"masks", "heads", "few_queries", "shared_inputs", "epilogues", "convolutions",
                      "only_a_private_cast_makes_room", "stems", "casts",
                      "queries_and_keys_share_their_sines", "moments_run_once", "decoding", "counters",
                      "are_measured_and_stored"}};
const Cases faults{"faults",
                   "faults",
                   {"a_locked_database", "a_read_only_database", "a_worker_dies", "the_tuner_dies",
                    "no_memory", "an_unknown_gpu", "a_bug_of_ours", "a_misspelt_variable"}};
const Cases notebook{"notebook", "notebook", {"captures_and_reads"}};
const Cases verdicts{"verdicts",
                     "verdicts",
                     {"weighs_time_noise_host_and_memory", "keeps_the_larger_gain_of_regions_that_overlap"}};
const Cases listing{"listing", "listing", {"inlined_functions_go_to_their_callers"}};
const Cases pretrained{"pretrained", "hugging_face", {"fine_tunes_as_eager", "generates_eagers_tokens"}};

/// The first is a folder of build/ that has a PyTorch for the cpu, or "cuda".
class BackendCases : public Backend, public ::testing::WithParamInterface<std::tuple<std::string, Cases>> {};

TEST_P(BackendCases, Pass) {
    const auto& [where, group] = GetParam();
    Words command{programFolder().parent_path() / where / "bin/python", script(group.file), "cpu"};
    if (where == "cuda") {
        SKIP_WITHOUT_GPU();
        command = {gpuPython(), script(group.file), "cuda"};
    }
    append(command, group.cases);
    const CommandResult result = runCommand(withVariables({}, command));
    EXPECT_THAT(result.output, HasSubstr(group.cases.back() + " passed")) << result.errors;
    EXPECT_THAT(result.errors, Not(HasSubstr("Inductor's own code runs")));
}

const auto caseName = [](const auto& each) {
    return replaceAll(std::get<0>(each.param), "-", "_") + "_" + std::get<1>(each.param).name;
};

INSTANTIATE_TEST_SUITE_P(Everywhere, BackendCases,
                         ::testing::Combine(::testing::Values("torch", "torch-newest", "cuda"),
                                            ::testing::Values(uses, rewrites, ranks, notebook, listing)),
                         caseName);
INSTANTIATE_TEST_SUITE_P(Once, BackendCases,
                         ::testing::Combine(::testing::Values("torch"),
                                            ::testing::Values(faults, verdicts, pretrained)),
                         caseName);

TEST_F(Backend, CudaCodeGetsItsTunedConfigsAndItsRewrites) {
    for (const char* version : {"torch", "torch-newest"}) {
        const CommandResult result = runCommand(withVariables(
            {}, {programFolder().parent_path() / version / "bin/python", script("on_fake_cuda")}));
        EXPECT_EQ(result.status, 0) << result.errors;
        EXPECT_EQ(result.output, "XBLOCK=16 num_warps=2\nXBLOCK=16 num_warps=2\n");
    }
}

TEST_F(Backend, OnlyAFinishedSearchIsCachedAndThenNeedsNoDatabase) {
    EXPECT_EQ(start({"FUSEBENCH_BUDGET=0s"}), "inductor compiled\n");
    EXPECT_THAT(lines("regions", {"kept", "search_complete"}), Each("inductor|0"));
    EXPECT_EQ(start(), "native compiled\n");
    EXPECT_THAT(lines("regions", {"kept", "search_complete"}), Each("native|1"));
    EXPECT_THAT(lines("graphs", {"phase", "kernel_launches"}),
                ::testing::IsSupersetOf({"forward|0", "backward|0"}));
    EXPECT_THAT(lines("calls", {"name"}), Contains(::testing::StartsWith("fusebench.region_")));

    const size_t trials = table("trials").size();
    EXPECT_EQ(start({"FUSEBENCH_BUDGET=0s", "TORCHINDUCTOR_FX_GRAPH_CACHE=0"}), "native compiled\n");
    EXPECT_EQ(table("trials").size(), trials);

    std::filesystem::remove_all(path("data"));
    EXPECT_EQ(start(), "native cached\n");
    EXPECT_FALSE(std::filesystem::exists(database()));
    EXPECT_EQ(start({"FUSEBENCH_KEEP=inductor"}), "inductor compiled\n");
}

TEST_F(Backend, OptimizeMeasuresBothSidesAndEndsTheScript) {
    const CommandResult result = fusebench({"optimize", "--steps", "12", "--budget", "10m", "--json", "--",
                                            "env", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"), gpuPython(),
                                            fixture("capture/train.py"), "--steps", "100000000"});
    ASSERT_EQ(result.status, 0) << result.errors;
    const Json report = Json::parse(result.output);
    const Json& step = report.at("step").at(0);
    EXPECT_GT(step.at("before_us"), 0);
    EXPECT_DOUBLE_EQ(step.at("ratio"),
                     step.at("after_us").get<double>() / step.at("before_us").get<double>());
    ASSERT_GE(report.at("regions").size(), 2U);
    for (const Json& region : report.at("regions")) {
        EXPECT_GT(region.at("inductor_us"), 0) << region;
        EXPECT_GT(region.at("native_us"), 0) << region;
        EXPECT_EQ(region.at("search_complete"), 1) << region;
    }
    EXPECT_THAT(lines("graphs", {"model_name"}), Contains("train regions"));
}

TEST_F(Backend, OptimizeTriesASettingInPlaceOfTheBackend) {
    const Json report =
        Json::parse(succeed({"optimize", "--steps", "12", "--with", "max_fusion_size=1", "--json", "--",
                             "env", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"), gpuPython(),
                             fixture("capture/train.py"), "--steps", "100000000"}));
    EXPECT_EQ(report.at("step").at(0).at("setting"), "max_fusion_size=1");
    EXPECT_GT(report.at("step").at(0).at("after_us"), 0);
    EXPECT_TRUE(report.at("regions").empty());
}

TEST_F(Backend, OptimizeSaysWhyItHasNoStep) {
    EXPECT_THAT(fusebench({"optimize", "--", "sh", "-c", "exit 3"}).errors, HasSubstr("ended with status 3"));
    EXPECT_THAT(fusebench({"optimize", "--", "true"}).errors, HasSubstr("too few steps"));
    expectRefused({"optimize"}, "after --");
}

TEST_F(Backend, CaptureCanEndTheScript) {
    EXPECT_THAT(succeed({"capture", "--exit", "--", "env", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"),
                         gpuPython(), fixture("capture/train.py"), "--steps", "100000000"}),
                Not(HasSubstr("trained")));
    EXPECT_THAT(lines("graphs", {"phase"}), ::testing::ElementsAre("forward", "backward"));
}

} // namespace
} // namespace fusebench::testing
