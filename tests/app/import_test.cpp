// Importing real dumps: alone, together, packed, and as people pass them on.
#include "core/support/text.h"
#include "tests/helpers/dumps.h"

#include <set>

namespace fusebench::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAreArray;

const std::vector<std::string> counts{"phase", "kernels", "kernel_launches", "library_calls", "peak_bytes"};

class Import : public DumpsTest {};

TEST_F(Import, AllSourcesOfOneCompilationMakeOneGraphAndOnePlan) {
    const CommandResult result = fusebench({"import", unpack("layernorm_train")});
    EXPECT_EQ(result.errors, "");
    EXPECT_THAT(lines("graphs", {"model_name", "graph", "origin", "nodes", "kernels", "kernel_launches",
                                 "library_calls", "compile_id", "gaps"}),
                ElementsAre("layernorm_train|model__0_forward_1.0|inductor|11|1|1|0|0/0|",
                            "layernorm_train|model__0_backward_3.1|inductor|21|2|3|2|0/0|"));
    // x, its gradient and the result's; the weight; the mean and deviation of each row; and the workspace.
    EXPECT_EQ(table("graphs").at(1).at("peak_bytes"),
              std::to_string(3 * 32768 * 1024 * 2 + 1024 * 2 + 2 * 32768 * 4 + 4194304 * 4));
    const std::string before = readFile(database());
    EXPECT_THAT(succeed({"import", path("layernorm_train")}), HasSubstr("0 new or changed"));
    EXPECT_TRUE(readFile(database()) == before);
}

TEST_F(Import, EachSourceAloneGivesTheSamePlan) {
    for (const char* model : {"gpt_block_infer", "layernorm_train", "dynamic_shapes", "graph_breaks",
                              "torch-2.4-cpu", "torch-2.14-cpu"}) {
        const Path folder = unpack(model);
        succeed({"import", folder, "--run", model});
        const auto whole = lines("graphs", counts);
        for (const char* source : {"trace", "torch_compile_debug", "inductor_cache"}) {
            if (std::filesystem::exists(folder / source)) {
                succeed({"import", folder / source, "--run", std::string(model) + source});
                EXPECT_THAT(lines("graphs", counts), UnorderedElementsAreArray(whole))
                    << model << "/" << source;
                EXPECT_EQ(table("graphs").at(0).at("model_name"), model);
            }
        }
    }
}

TEST_F(Import, SourcesMergeInAnyOrder) {
    const Path folder = unpack("layernorm_train");
    const auto state = [&] {
        auto all = lines("decisions", {"graph", "kind", "first", "second", "verdict", "reason"});
        for (const auto& more : {lines("graphs", {"graph", "nodes", "peak_bytes", "gaps"}),
                                 lines("kernels", {"graph", "kernel_name", "best_config", "bytes_moved"})}) {
            all.insert(all.end(), more.begin(), more.end());
        }
        std::sort(all.begin(), all.end());
        return all;
    };
    succeed({"import", folder});
    const auto expected = state();
    std::vector<std::string> sources{"fusion.log", "inductor_cache", "torch_compile_debug", "trace"};
    for (int order = 0; std::next_permutation(sources.begin(), sources.end()); ++order) {
        for (size_t i = 0; order % 4 == 0 && i < sources.size(); ++i) {
            succeed({"import", folder / sources[i], "--run", std::to_string(order)});
        }
        EXPECT_EQ(state(), expected) << join(sources, " ");
    }
}

TEST_F(Import, AWrapperAloneUnderAnyNameGivesKernelsAndSaysWhatIsMissing) {
    const std::string text =
        readFile(findFile(unpack("gpt_block_infer") + "/torch_compile_debug", "output_code.py"));
    std::string utf16 = "\xff\xfe";
    for (const char c : replaceAll(text, "\n", "\r\n")) {
        utf16 += {c, '\0'};
    }
    succeed({"import", path("gpt_block_infer"), "--run", "whole"});
    const auto whole = lines("calls", {"name", "bytes_moved"});
    succeed({"import", write("mon modèle/from a colleague.txt", utf16), "--run", "alone"});
    EXPECT_EQ(lines("calls", {"name", "bytes_moved"}), whole);
    EXPECT_EQ(table("graphs").at(0).at("model_name"), "mon modèle");
    EXPECT_EQ(table("graphs").at(0).at("nodes"), "");
    EXPECT_THAT(table("graphs").at(0).at("gaps"), HasSubstr("TORCH_LOGS=fusion"));
    // The queries are a third of the projection's result: read once, and written once.
    EXPECT_THAT(whole, Contains("triton_poi_fused_clone_split_transpose_view_1|" +
                                std::to_string(2 * 8 * 1024 * 768 * 2)));
    expectRefused({"import", write("cut.py", text.substr(0, text.find("del arg3_1")))}, "cut off");
    expectRefused({"compile"}, "there is no FX graph");
}

TEST_F(Import, RenamingEveryFileChangesNothing) {
    for (const char* model : {"layernorm_train", "kv_cache_update", "torch-2.4-cpu"}) {
        const Path folder = unpack(model);
        succeed({"import", folder, "--run", model});
        const auto expected = lines("calls", {"graph", "name", "nodes", "scheduler_nodes"});
        const auto graphs = lines("graphs", {"graph", "nodes", "gaps"});
        std::vector<Path> files{std::filesystem::recursive_directory_iterator(folder), {}};
        std::erase_if(files, [](const Path& file) { return !std::filesystem::is_regular_file(file); });
        std::sort(files.begin(), files.end());
        for (int number = 999; const Path& file : files) {
            std::filesystem::rename(file, file.parent_path() / std::to_string(number--));
        }
        succeed({"import", folder, "--run", std::string(model) + " renamed"});
        EXPECT_EQ(lines("graphs", {"graph", "nodes", "gaps"}), graphs);
        EXPECT_EQ(lines("calls", {"graph", "name", "nodes", "scheduler_nodes"}), expected);
    }
}

TEST_F(Import, ALogAloneGivesDecisionsButNoCounts) {
    const std::string log = readFile(unpack("matmul_epilogue") + "/fusion.log");
    succeed({"import",
             write("job/slurm-17.out", "epoch 1\n[rank0]:" + replaceAll(log, "\n", "\nloss 0.3\n[rank0]:"))});
    EXPECT_THAT(lines("decisions", {"first", "second", "verdict", "class"}),
                ::testing::IsSupersetOf({"op0|op1|accepted|measured", "op2|op3|refused|measured"}));
    EXPECT_THAT(lines("graphs", {"kernel_launches", "peak_bytes"}), ElementsAre("|"));
    EXPECT_THAT(succeed({"explain", "op2", "op3"}), HasSubstr("1.607x slowdown"));
}

TEST_F(Import, ALogThatHasGrownReplacesItsCutSelfAndARepeatedOneServesASecondRun) {
    const Path folder = unpack("layernorm_train");
    const std::string log = readFile(folder / "fusion.log");
    succeed({"import", folder, "--run", "whole"});
    const auto whole = lines("decisions", {"graph", "reason"});
    for (const size_t tenths : {5, 7, 9}) {
        for (const std::string& text : {log.substr(0, log.size() * tenths / 10), log}) {
            writeFile(folder / "fusion.log", text);
            succeed({"import", folder, "--run", std::to_string(tenths)});
        }
        EXPECT_EQ(lines("decisions", {"graph", "reason"}), whole) << tenths;
    }

    const Path twice = unpack("matmul_epilogue");
    const Path wrapper = findFile(twice / "torch_compile_debug", "output_code.py");
    write(
        "matmul_epilogue/torch_compile_debug/run_9-pid_9/torchinductor/model__0_inference_0.0/output_code.py",
        replaceAll(readFile(wrapper), "16384", "32768"));
    writeFile(twice / "fusion.log", readFile(twice / "fusion.log") + readFile(twice / "fusion.log"));
    succeed({"import", twice, "--run", "twice"});
    EXPECT_THAT(lines("graphs", {"gaps"}), ElementsAre("", ::testing::Not(HasSubstr("fusion log"))));
}

TEST_F(Import, AnArchiveOfModelsGivesEachItsName) {
    succeed({"import", fixture("dumps.tar.xz")});
    const auto models = lines("graphs", {"model_name"});
    EXPECT_EQ(std::set(models.begin(), models.end()).size(), 13U);
    EXPECT_EQ(models.size(), 31U);
    succeed({"export", "--all", "-o", path("all")});
    for (const char* name : {"slow_fusion", "graph_stats", "kernel_metadata", "kernel_autotune", "steps",
                             "snapshot_peak", "dynamo_events"}) {
        EXPECT_TRUE(readFile(path("all/") + name + ".csv").starts_with("model_name,")) << name;
    }
}

TEST_F(Import, ATraceFromElsewhereJoinsTheModelThatItIsOf) {
    const Path folder = unpack("graph_breaks");
    std::filesystem::rename(folder / "trace", path("elsewhere"));
    succeed({"import", folder});
    succeed({"import", path("elsewhere")});
    EXPECT_THAT(lines("graphs", {"model_name", "compile_id"}),
                ElementsAre("graph_breaks|0/0", ::testing::StartsWith("graph_breaks|")));
    EXPECT_THAT(lines("dynamo_events", {"kind", "file"}),
                Contains("graph_break|/home/user/project/cases.py"));
}

// PyTorch issue 119698: ranks read a half-written .best_config.
TEST_F(Import, BrokenFilesCostOnlyWhatTheyHeld) {
    const Path folder = unpack("kv_cache_update");
    succeed({"import", folder, "--run", "whole"});
    EXPECT_THAT(lines("kernels", {"best_config"}), Contains(HasSubstr("XBLOCK=")));
    const auto whole = lines("graphs", counts);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        if (entry.path().extension() == ".best_config" || entry.path().extension() == ".pickle" ||
            entry.path().filename() == "ir_post_fusion.txt") {
            writeFile(entry, entry.path().extension() == ".pickle" ? readFile(entry).substr(0, 2000) : "");
        }
    }
    const CommandResult result = fusebench({"import", folder, "--run", "broken"});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.errors,
                ::testing::AllOf(HasSubstr(".best_config"), HasSubstr("memory_snapshot.pickle"),
                                 HasSubstr("ir_post_fusion.txt")));
    EXPECT_EQ(lines("graphs", counts), whole);
    EXPECT_THAT(lines("kernels", {"best_config"}), ::testing::Each(""));
}

TEST_F(Import, OurGraphStatsEqualInductors) {
    for (const char* model : {"layernorm_train", "graph_breaks", "matmul_epilogue"}) {
        const Path file = Path(unpack(model)) / "metric_table_graph_stats.csv";
        const std::string theirs =
            replaceAll(replaceAll(readFile(file), "\r", ""), "\n,", std::string("\n") + model + ",");
        std::filesystem::remove(file);
        succeed({"import", path(model), "--run", model});
        EXPECT_EQ(replaceAll(succeed({"export", "graph_stats"}), "\r", ""), theirs);
    }
    EXPECT_THAT(lines("kernel_metadata", {"kernel_category", "xnumel", "num_load", "num_store"}),
                Contains("pointwise|4194304|1|1"));
}

TEST_F(Import, AProfileTimesEachStepAndASnapshotHasThePeak) {
    succeed({"import", unpack("gpt_block_infer")});
    for (const Record& call : table("calls")) {
        EXPECT_GT(parseReal(call.at("profile_us")), 1) << call.at("name");
        EXPECT_EQ(call.at("profile_device_model"), "NVIDIA H200");
    }
    EXPECT_NE(table("kernels").at(0).at("profile_us"), "");
    EXPECT_EQ(table("kernels").at(0).at("baseline_us"), "") << "an imported time is not one that we measured";
    EXPECT_EQ(table("snapshot_peak").at(0).at("peak_bytes"), "300436992");
    // docs/import.md accounts for the difference: cuBLAS's workspace, and inputs that the caller still holds.
    EXPECT_EQ(table("graphs").at(0).at("peak_bytes"), std::to_string(300436992 - 34603008 - 3546624));

    succeed({"import", path("gpt_block_infer/profile.json.gz"), "--run", "alone"});
    EXPECT_EQ(table("steps").size(), 1U);
    EXPECT_TRUE(table("graphs").empty());
}

TEST_F(Import, AnUnknownStatementIsSkippedWithAWarningAndPartitionsAreFollowed) {
    const std::string wrapper = R"(
import torch
from torch._inductor.async_compile import AsyncCompile
async_compile = AsyncCompile()
def partition_0(args):
    x, = args
    args.clear()
    buf0 = empty_strided_cuda((s0, 4), (4, 1), torch.float16)
    extern_kernels.mm(x, x, out=buf0)
    frobnicate(buf0)
    return (buf0, )
class Runner:
    def call(self, args):
        n, arg1_1 = args
        s0 = n
        partition0_args = [arg1_1]
        (buf0,) = self.partitions[0](partition0_args)
        buf1 = torch.ops.mine.op.default(buf0)
        return (buf1, )
def get_args():
    n = 4
    arg1_1 = rand_strided((4, 4), (4, 1), device='cuda:0', dtype=torch.float16)
)";
    EXPECT_THAT(fusebench({"import", write("m/w.py", wrapper)}).errors,
                HasSubstr("line 10: frobnicate(buf0)"));
    EXPECT_THAT(lines("memory", {"name", "live_bytes"}), ElementsAre("aten.mm|64", "mine.op.default|"));
    EXPECT_EQ(table("graphs").at(0).at("peak_bytes"), "") << "the custom op's result has no known size";
}

TEST_F(Import, AWrapperInTheStyleOfPyTorch20) {
    const std::string wrapper = R"(
import torch
from torch._inductor.codecache import AsyncCompile
async_compile = AsyncCompile()
triton__0 = async_compile.triton('''
import triton
@pointwise(size_hints=[64], filename=__file__, meta={'signature': {0: '*fp16', 1: '*fp32', 2: 'i32'}, 'device': 0})
@triton.jit
def triton_(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
    x0 = xindex % 8
    x1 = xindex
    tmp0 = tl.load(in_ptr0 + (x0), xmask)
    tl.store(out_ptr0 + (x1 + tl.zeros([XBLOCK], tl.int32)), tmp0, xmask)
''')
kernel_cpp_1 = async_compile.cpp('''
extern "C" void kernel(const float* __restrict__ in_ptr0, long* __restrict__ out_ptr0) {}
''')
def call(args):
    arg0_1, = args
    args.clear()
    arg0_1_size = arg0_1.size()
    s0 = arg0_1_size[0]
    buf0 = empty_strided((s0, 8), (8, 1), device='cuda', dtype=torch.float32)
    triton__0_xnumel = 8*s0
    triton__0.run(arg0_1, buf0, triton__0_xnumel, grid=grid(triton__0_xnumel), stream=stream0)
    buf1 = empty_strided((), (), device='cpu', dtype=torch.int64)
    kernel_cpp_1(c_void_p(buf0.data_ptr()), c_void_p(buf1.data_ptr()))
    return (as_strided(buf1, (1, ), (1, )), )
if __name__ == "__main__":
    arg0_1 = rand_strided((6, 8), (8, 1), device='cuda:0', dtype=torch.float16)
    print_performance(lambda: call([arg0_1]))
)";
    EXPECT_EQ(fusebench({"import", write("m/output_code.py", wrapper)}).errors, "");
    // The kernel reads one row of 8 halves, and writes 48 floats.
    EXPECT_THAT(lines("calls", {"name", "kind", "bytes_moved"}),
                ElementsAre("triton__0|pointwise|208", "kernel_cpp_1|cpp|200"));
    EXPECT_EQ(table("graphs").at(0).at("peak_bytes"), "288");
}

/// The counts, by plain search of the wrappers' text.
std::vector<std::string> countedInWrappers(const Path& model) {
    std::vector<std::string> counted;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(model / "torch_compile_debug")) {
        const std::string text = entry.path().filename() == "output_code.py" ? readFile(entry) : "";
        const auto occurrences = [&](const std::string& part) {
            return std::to_string((text.size() - replaceAll(text, part, "").size()) / part.size());
        };
        if (!text.empty()) {
            counted.push_back(occurrences("= async_compile.triton(") + "|" + occurrences(".run("));
        }
    }
    return counted;
}

TEST_F(Import, TheWholeCorpusAgreesWithItsOwnFiles) {
    const Path corpus = corpusIn(path("corpus"));
    int workloads = 0;
    for (const auto& entry : std::filesystem::directory_iterator(corpus)) {
        const std::string name = entry.path().filename();
        if (!std::filesystem::exists(entry.path() / "metric_table_graph_stats.csv")) {
            continue;
        }
        for (const char* source : {"trace", "."}) {
            EXPECT_EQ(fusebench({"import", entry.path() / source, "--run", name + source}).errors, "");
            EXPECT_THAT(lines("graphs", {"kernels", "kernel_launches"}),
                        UnorderedElementsAreArray(countedInWrappers(entry)))
                << name << "/" << source;
        }
        const std::string theirs =
            replaceAll(readFile(entry.path() / "metric_table_graph_stats.csv"), "\r", "");
        EXPECT_EQ(replaceAll(succeed({"export", "graph_stats"}), "\r", ""),
                  replaceAll(theirs, "\n,", "\n" + name + ","));
        ++workloads;
    }
    EXPECT_GT(workloads, 0);
    succeed({"import", corpus, "--run", "all"});
}

// One model, with fixed sizes from PyTorch 2.11 and with a dynamic batch from 2.16.
TEST_F(Import, ReadsAotInductorsWrapperWithItsLibraryCallsAndReuse) {
    for (const char* model : {"aot_fixed", "aot_dynamic"}) {
        const CommandResult result =
            fusebench({"import", unpack(model, "models.tar.xz"), "--run", model, "--quiet"});
        EXPECT_EQ(result.errors, "");
        EXPECT_THAT(lines("calls", {"name", "bytes_moved"}),
                    ::testing::IsSupersetOf({"cpp_fused_convolution_0|49152", "aten.addmm|61824",
                                             "demo.twice|24576", "aten.cumsum|7680"}));
        EXPECT_THAT(lines("decisions", {"kind"}), ::testing::Contains("reuse"));
        EXPECT_NE(table("graphs").at(0).at("peak_bytes"), "");
    }
}

TEST_F(Import, KeepsWhatAFailedCompilationGotTo) {
    const std::string trace = readFile(findFile(unpack("matmul_padded"), "dedicated_log"));
    const size_t wrapper = trace.rfind("\nV", trace.find("{\"inductor_output_code\""));
    const std::string failure =
        R"(V0101 00:00:00.000000 1 torch/_dynamo/utils.py:1] {"compilation_metrics": {"compile_id": "0/0", )"
        R"("fail_type": "InductorError", "fail_reason": "no lowering"}, "frame_id": 0, "frame_compile_id": 0, "attempt": 0})";
    const CommandResult result =
        fusebench({"import", write("failed/trace.log", trace.substr(0, wrapper + 1) + failure + "\n")});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.errors, ::testing::HasSubstr("failed, and is read as far as it got: InductorError"));
    EXPECT_THAT(succeed({"compile", "--plan-only"}), ::testing::HasSubstr("5 ops"));
}

} // namespace
} // namespace fusebench::testing
