// Hardware counters: the cause that they show, and their samples on lines of source.
#include "core/analysis/bottleneck.h"
#include "core/analysis/stalls.h"
#include "core/batch/probes.h"
#include "tests/helpers/machine.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using Cause = Diagnosis::Cause;
using ::testing::HasSubstr;

TEST(Stalls, GoOnTheLinesOfTheBusiestFunction) {
    CounterReading reading{.source = "load\n  add\n"};
    placeStalls({{"k", 16, "long_scoreboard", 60},
                 {"k", 16, "selected", 10},
                 {"k", 0, "selected", 5},
                 {"k", 32, "wait", 25},
                 {"k_finish", 0, "drain", 50}},
                {{0, 11, "LDG"}, {16, 12, "FADD"}, {32, 3, "EXIT"}}, 10, reading);
    EXPECT_EQ(reading.sass, "0000  LDG\n0010  FADD\n0020  EXIT\n");
    ASSERT_EQ(reading.sourceStalls.size(), 2U);
    EXPECT_EQ(reading.sourceStalls[0].text, "add");
    EXPECT_DOUBLE_EQ(reading.sourceStalls[0].share, 0.7);
    EXPECT_EQ(reading.sourceStalls[0].reason, "long_scoreboard");
    EXPECT_EQ(reading.sassStalls.at(1).line, 3);
    EXPECT_EQ(mainStall(reading), std::pair(std::string("long_scoreboard"), 60.0));
    EXPECT_FALSE(reading["stall_drain"]);
}

TEST(Bottleneck, IsTheWasteBeforeTheUnitThatItFills) {
    const Counters healthy{{"memory_throughput", 88}, {"l2_throughput", 60},   {"memory_read", 1e6},
                           {"load_sectors", 32000},   {"load_requests", 2000}, {"occupancy", 80}};
    const auto causeWith = [&](Counters changed) {
        changed.insert(healthy.begin(), healthy.end());
        return bottleneckIn({.counters = changed}, 1'000'000).cause;
    };
    EXPECT_EQ(causeWith({}), Cause::AtItsFloor);
    EXPECT_EQ(causeWith({{"l2_throughput", 90}}), Cause::AtItsFloor);
    EXPECT_EQ(causeWith({{"memory_read", 2e6}}), Cause::ExtraTraffic);
    EXPECT_EQ(causeWith({{"load_requests", 1000}}), Cause::StridedAccess);
    EXPECT_EQ(causeWith({{"local_load_sectors", 30000}}), Cause::Spills);
    EXPECT_EQ(causeWith({{"multiprocessors_active", 10}}), Cause::TooFewBlocks);
    EXPECT_EQ(causeWith({{"bank_conflicts", 90}, {"shared_wavefronts", 100}, {"shared_throughput", 80}}),
              Cause::BankConflicts);
    EXPECT_EQ(causeWith({{"bank_conflicts", 90}, {"shared_wavefronts", 100}, {"shared_throughput", 2}}),
              Cause::AtItsFloor);
    EXPECT_EQ(causeWith({{"memory_throughput", 40}, {"issue_slots", 85}}), Cause::Instructions);
    EXPECT_EQ(causeWith({{"memory_throughput", 40}, {"occupancy", 12}}), Cause::LowOccupancy);
    EXPECT_EQ(causeWith({{"memory_throughput", 40}}), Cause::Latency);
}

struct SlowKernel {
    const char* name;
    Cause cause;
    int64_t blocks;
    const char* body; ///< Of a loop that gives `out[i]`.
};

constexpr int64_t elements = 1 << 26;

const std::vector<SlowKernel> slowKernels{
    {"none", Cause::AtItsFloor, 1 << 14, "if (i < N / 4) ((float4*)out)[i] = ((const float4*)in)[i];"},
    {"strided_reads", Cause::StridedAccess, 1 << 14, "out[i] = in[i % 8192 * 8192 + i / 8192];"},
    {"too_few_blocks", Cause::TooFewBlocks, 8, "if (i < N / 16) out[i] = in[i];"},
    {"spills", Cause::Spills, 1 << 14,
     "float held[96];\n_Pragma(\"unroll\") for (int j = 0; j < 96; ++j) held[j] = __sinf(in[i] + j);\n"
     "_Pragma(\"unroll 1\") for (int turn = 0; turn < 2; ++turn) { _Pragma(\"unroll\") for (int j = 0; j < "
     "96; ++j) held[j] += held[(j + 37) % 96]; }\n"
     "float sum = 0; _Pragma(\"unroll\") for (int j = 0; j < 96; ++j) sum += held[j];\nout[i] = sum;"},
    {"bank_conflicts", Cause::BankConflicts, 1 << 14,
     "__shared__ volatile float tile[32 * 256];\ntile[threadIdx.x * 32] = in[i];\nout[i] = tile[threadIdx.x "
     "* 32];"},
};

class SlowOnPurpose : public ::testing::TestWithParam<SlowKernel> {};

TEST_P(SlowOnPurpose, GetsItsCause) {
    SKIP_WITHOUT_GPU();
    const std::string source =
        "constexpr int N = " + std::to_string(elements) +
        ";\nextern \"C\" __global__ void __launch_bounds__(256, 8) slow(const float* in, float* out) {\n"
        "for (int i = blockIdx.x * 256 + threadIdx.x; i < N; i += gridDim.x * 256) {\n" +
        GetParam().body + "\n}\n}\n";
    Tunable kernel{.name = "slow",
                   .workload = {.arguments = {{"in", DType::F32, 4 * elements},
                                              {"out", DType::F32, 4 * elements, Argument::Use::Written}}}};
    kernel.candidate = [&](const Config&) {
        return Routine{{source}, {}, {{0, "slow", {GetParam().blocks, 1, 1}, 256, pointersTo({0, 1})}}};
    };
    BuildPool pool;
    Bench bench(firstGpu().value(), pool);
    try {
        const CounterReading reading = probeKernel(kernel, {}, CachePolicy::Cold, bench, Job());
        const Bottleneck found = bottleneckIn(reading, 8 * elements);
        EXPECT_EQ(nameOf(found.cause), nameOf(GetParam().cause))
            << found.why << ::testing::PrintToString(reading.counters);
        EXPECT_TRUE(mainStall(reading));
    } catch (const WorkError& error) {
        EXPECT_THAT(error.what(), HasSubstr("counters"));
        GTEST_SKIP() << error.what();
    }
}

INSTANTIATE_TEST_SUITE_P(OnGpu, SlowOnPurpose, ::testing::ValuesIn(slowKernels),
                         [](const auto& each) { return each.param.name; });

} // namespace
} // namespace fusebench::testing
