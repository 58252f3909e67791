// Files as people have them. Each folder of tests/fixtures/cases has the shape of a public report.
#include "core/formats/files/safetensors.h"
#include "tests/helpers/dumps.h"
#include "tests/helpers/machine.h"

namespace fusebench::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class OrdinaryFiles : public DumpsTest {
protected:
    /// Returns the warnings.
    std::string importCase(const std::string& name) const {
        const CommandResult result = fusebench({"import", fixture("cases/" + name)});
        EXPECT_EQ(result.status, 0) << result.errors;
        return result.errors;
    }

    void planCase(const std::string& name) const {
        succeed({"compile", fixture("cases/" + name), "--plan-only"});
    }
};

// PyTorch issues 175966 and 183901.
TEST(IntegerOverflow, WrapsAsInEagerPyTorch) {
    const Path folder = fixture("cases/integer_overflow");
    const Compilation compilation = compile(readGraph(folder / "fx_graph_readable.py"), {});
    const NamedTensors inputs = readSafetensors(readFile(folder / "inputs.safetensors"), "inputs");
    for (const MachineKind kind :
         {MachineKind::Cpu, firstGpu() ? MachineKind::Gpu : MachineKind::EmulatedCuda}) {
        const NamedTensors results = Machine(kind).run(compilation, inputs);
        for (const char* name : {"output_0", "output_1"}) {
            int64_t set = 0;
            for (int64_t i = 0; i < results.at(name).elements(); ++i) {
                set += results.at(name).at(i).integer;
            }
            EXPECT_EQ(set, 32) << name << " on " << nameOf(kind);
        }
    }
}

TEST_F(OrdinaryFiles, AWriteIntoACacheOfBatchSizeOneIsPlannedInPlace) {
    planCase("scatter_cycle");
    EXPECT_THAT(lines("decisions", {"rule"}), Contains("in_place"));
}

TEST_F(OrdinaryFiles, AStaleAnnotationCutsNoKernel) {
    planCase("stale_annotation");
    EXPECT_THAT(lines("graphs", {"kernels", "library_calls"}), ElementsAre("1|0"));
}

TEST_F(OrdinaryFiles, KernelsMayBeCodeOfTheWrapper) {
    importCase("kernels_as_module_code");
    EXPECT_EQ(table("kernels").size(), 5U);
    EXPECT_EQ(std::stoll(table("graphs").at(0).at("peak_bytes")) >> 20, 225);
}

TEST_F(OrdinaryFiles, ALaunchOfAKernelThatWasNotFoundIsAnError) {
    std::string wrapper = readFile(fixture("cases/kernels_as_module_code/output_code.py"));
    wrapper.insert(wrapper.rfind(".run("), "_unknown");
    expectRefused({"import", write("output_code.py", wrapper)}, "_unknown");
}

TEST_F(OrdinaryFiles, ACollectivesInputLivesUntilItsWait) {
    importCase("collective_input_freed_early");
    EXPECT_THAT(lines("graphs", {"peak_bytes"}), ElementsAre("9043968"));
}

TEST_F(OrdinaryFiles, AGeneratorMayBeAnInput) {
    EXPECT_THAT(importCase("generator_input"), Not(HasSubstr("cut off")));
    EXPECT_THAT(lines("graphs", {"peak_bytes"}), ElementsAre("32768"));
}

// PyTorch issue 157563.
TEST_F(OrdinaryFiles, ALongSumDoesNotKeepAllItsTermsAlive) {
    planCase("long_sum_native_peak");
    EXPECT_LE(std::stoll(table("graphs").at(0).at("peak_bytes")), 14 << 20);
}

TEST_F(OrdinaryFiles, ALogOfOutputCodeGivesItsWrappers) {
    importCase("output_code_log/train.log");
    EXPECT_THAT(lines("graphs", {"library_calls", "peak_bytes"}), ElementsAre("1|24576"));
}

TEST_F(OrdinaryFiles, AGraphThatBeginsWithImportsIsFoundInAFolder) {
    importCase("fx_graph_with_imports_in_folder");
    EXPECT_EQ(table("graphs").size(), 1U);
}

// PyTorch issue 146900.
TEST_F(OrdinaryFiles, ABareQuoteInAProfileLosesNoEvent) {
    importCase("profile_unescaped_quote/trace.json");
    EXPECT_THAT(lines("profile_kernels", {"calls", "total_us"}), ElementsAre("3|150"));
}

TEST_F(OrdinaryFiles, NorDoesOneInItsMetadataOrInItsLastEvent) {
    succeed({"import", write("trace.json", R"({"schemaVersion": 1,
  "note": "say "hi" now",
  "traceEvents": [
  {"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 1000, "dur": 50},
  {"ph": "X", "cat": "kernel", "name": "k<"a">", "pid": 0, "tid": 7, "ts": 2000, "dur": 20}
  ]
})")});
    EXPECT_THAT(lines("profile_kernels", {"kernel_name", "total_us"}), ElementsAre("k|50", "k<\"a\">|20"));
}

TEST_F(OrdinaryFiles, MatmulsOfExpertsAreMatmuls) {
    importCase("profile_moe_matmul_as_eager/trace.json");
    EXPECT_THAT(lines("steps", {"matmul_us", "eager_us"}), ElementsAre("150|0"));
}

TEST_F(OrdinaryFiles, RanksAreOfOneModel) {
    importCase("ranks_become_models");
    EXPECT_THAT(lines("steps", {"model_name", "rank"}),
                ElementsAre("ranks_become_models|0", "ranks_become_models|1"));
}

TEST_F(OrdinaryFiles, RanksHaveSeveralSpellingsButNotEveryFolderIsOne) {
    for (const char* folder : {"served/rank_0_0", "served/node0_rank1", "sweep/lora_rank8"}) {
        write(std::string("all/") + folder + "/w.pt.trace.json",
              readFile(fixture("cases/ranks_become_models/rank0/w.pt.trace.json")) +
                  std::string(std::strlen(folder), ' '));
    }
    succeed({"import", path("all/served"), path("all/sweep/lora_rank8")});
    EXPECT_THAT(lines("steps", {"model_name"}), ::testing::Each(::testing::AnyOf("served", "lora_rank8")));
}

// PyTorch issue 195285.
TEST_F(OrdinaryFiles, ACopyBeforeAScatterHasItsTrueCause) {
    importCase("scatter_reason_false");
    EXPECT_THAT(lines("decisions", {"reason"}), Not(Contains(HasSubstr("does not overwrite"))));
    EXPECT_THAT(lines("decisions", {"reason"}), Contains(HasSubstr("index_put")));
}

} // namespace
} // namespace fusebench::testing
