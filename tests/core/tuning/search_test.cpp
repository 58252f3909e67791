// Searches on a real device, over candidates that misbehave on purpose.
#include "core/cluster/devices.h"
#include "core/support/resources.h"
#include "core/tuning/search.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <cstring>
#include <fmt/core.h>
#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Search : public ::testing::TestWithParam<MachineKind> {
protected:
    void SetUp() override {
        if (GetParam() == MachineKind::Gpu) {
            SKIP_WITHOUT_GPU();
        }
        bench.emplace(findDevices({GetParam() == MachineKind::Gpu ? "cuda:0" : "cpu"}).at(0), pool, 3.0);
    }

    /// Doubles x in place. Config "variant=i" runs bodies[i] for each element i.
    Tunable doubling(const std::vector<std::string>& bodies) const {
        const Graph graph = graphOf(
            "x: \"f32[256]\"", {"y = aten.add.Tensor(x, x)", "c = aten.copy_.default(x, y)", "return ()"});
        Tunable kernel = tunableKernel(compile(graph, {}), 0, bench->device().target);
        kernel.space = {{{"variant", Field::Scale::Categorical, 0, count(bodies) - 1}}, {}};
        kernel.start = {{"variant", 0}};
        kernel.candidate = [bodies](const Config& config) {
            const std::string source = fmt::format(
                "{}\nFB_KERNEL void k(volatile float* x) {{ FB_FOR_EACH(i, 256) {{ {}; }} }}\nFB_EXPORT(k)\n",
                resource("kernels/scalar.cuh"), bodies.at(config["variant"]));
            return Routine{{source}, {}, {{0, "k", {1, 1, 1}, 32, {Pointer{0}}}}};
        };
        return kernel;
    }

    Outcome search(const Tunable& kernel, const KnownResults& known = {}) {
        trials.clear();
        return searchKernel(
            kernel, *bench, options, known,
            [&](const Trial& trial) {
                trials.push_back(trial);
                *job.stop = trials.size() == stopAfter;
            },
            job);
    }

    static constexpr const char* quick = "x[i] = 2 * x[i]";
    static constexpr const char* slow = "for (int n = 0; n < 2000; ++n) x[i] = -x[i]; x[i] = 2 * x[i]";

    BuildPool pool;
    std::optional<Bench> bench;
    SearchOptions options;
    Job job;
    std::vector<Trial> trials;
    size_t stopAfter = 0;
};

// PyTorch issue 124251: one candidate's illegal access ended the whole search.
TEST_P(Search, ALaunchPassesScalarsOffsetsAndTensorMaps) {
    const Target& target = bench->device().target;
    const std::string copying = target.hasClusters() ? R"(
        struct alignas(64) Map { char bytes[128]; };
        extern "C" __global__ void tile(const __grid_constant__ Map map, float* x) {
            __shared__ alignas(128) float rows[2][4];
            __shared__ unsigned long long barrier;
            const unsigned to = __cvta_generic_to_shared(rows), at = __cvta_generic_to_shared(&barrier);
            asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 32;"
                         "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2, {4, 0}], [%0];"
                         "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }"
                         :: "r"(at), "r"(to), "l"(&map) : "memory");
            x[0] = rows[1][1];
        })"
                                                     : "";
    const std::string source =
        std::string(resource("kernels/scalar.cuh")) + copying +
        "\nFB_KERNEL void k(float* x, const char* number) { x[0] = (long long)number; }\nFB_EXPORT(k)\n";
    Routine routine{{source}, {}, {{0, "k", {1, 1, 1}, 1, {Pointer{0, 13 * 4L}, ScalarBits{7}}}}};
    if (target.hasClusters()) {
        routine.launches.push_back(
            {0, "tile", {1, 1, 1}, 1, {TensorMap{{0}, 4, {8, 2}, {32}, {4, 2}}, Pointer{0}}});
    }
    const BuiltRoutine built = pool.build(target, routine, job);
    ASSERT_EQ(built.error, "");
    const Workload workload{
        .arguments = {{"x", DType::F32, 64, Argument::Use::Mutated, {Recipe::Kind::Zero}}}};
    std::array<float, 16> x{};
    std::memcpy(
        x.data(),
        bench->measure(workload, {built.routine.value()}, {}, job, true).reports.at(0).memory.at(0).data(),
        sizeof x);
    EXPECT_EQ(x[13], 7);
    EXPECT_EQ(x[0], target.hasClusters() ? 7 : 0);
}

TEST_P(Search, RecordsEachKindOfFailureAndGoesOn) {
    const Outcome outcome = search(doubling({slow, "this is not C++", "x[i + (1LL << 44)] = 1",
                                             "while (x[i] == x[i]) {}", "x[i] = 2.001f * x[i]", quick}));
    std::vector<std::string> statuses;
    for (const Trial& trial : trials) {
        statuses.push_back(nameOf(trial.status));
        EXPECT_EQ(trial.timing.has_value(), trial.message.empty()) << trial.message;
    }
    ASSERT_THAT(statuses,
                ::testing::ElementsAre("ok", "compile_error", "fault", "timeout", "wrong_output", "ok"));
    EXPECT_THAT(trials[1].message, HasSubstr("error"));
    EXPECT_THAT(trials[4].message, HasSubstr("256 of 256 elements"));
    EXPECT_EQ(outcome.verdict, Outcome::Verdict::Improved);
    EXPECT_EQ(outcome.best.value_or(Config()).toString(), "variant=5");
}

TEST_P(Search, RestoresMutatedArgumentsBeforeEachSample) {
    // Data that had been doubled a few times would be large enough to send this kernel astray.
    const Outcome outcome = search(doubling({"x[i * (fb::abs(x[i]) > 7 ? 1LL << 40 : 1)] = 2 * x[i]"}));
    EXPECT_EQ(trials.at(0).message, "");
    EXPECT_GE(trials.at(0).samplesUs.size(), 3U);
    EXPECT_EQ(outcome.verdict, Outcome::Verdict::StartKept);
}

TEST_P(Search, FailsWhenNoConfigIsRight) {
    const Outcome outcome = search(doubling({"x[i] = x[i]", "if (i < 255) x[i] = 2 * x[i]"}));
    EXPECT_EQ(outcome.verdict, Outcome::Verdict::Failed);
    EXPECT_EQ(outcome.best, std::nullopt);
    EXPECT_THAT(trials.at(1).message, HasSubstr("the first at 255"));
}

// PyTorch issue 172819: descent ran again on a warm cache.
TEST_P(Search, MeasuresNothingThatIsKnown) {
    Tunable kernel = doubling({slow, quick});
    const Outcome first = search(kernel);
    kernel.candidate = [](const Config& config) -> Routine {
        throw std::logic_error(config.toString() + " was generated again");
    };
    EXPECT_EQ(search(kernel, {trials, first}), first);
}

TEST_P(Search, MeasuresAgainWhatWasDisturbed) {
    const Tunable kernel = doubling({slow, quick});
    Outcome first = search(kernel);
    std::vector<Trial> known = trials;
    known.at(1).disturbance = "shared with 1 other program";
    first.isDisturbed = true;
    search(kernel, {known, first});
    EXPECT_EQ(trials.at(0).samplesUs, known[0].samplesUs);
    EXPECT_NE(trials.at(1).samplesUs, known[1].samplesUs);
}

TEST_P(Search, TakesOverFromALostDeviceByTimingItsContendersAgain) {
    const Tunable kernel =
        doubling({"for (int n = 0; n < 200; ++n) x[i] = -x[i]; x[i] = 2 * x[i]", slow, quick, "x[i] = 0",
                  "for (int n = 0; n < 900; ++n) x[i] = -x[i]; x[i] = 2 * x[i]"});
    const Outcome whole = search(kernel);
    std::vector<Trial> elsewhere = trials;
    ASSERT_EQ(elsewhere.size(), 5U);
    for (int64_t id = 0; Trial & trial : elsewhere) {
        trial.id = ++id;
        trial.deviceUuid = "the lost one";
        trial.timing = trial.timing ? std::optional(Timing{1000 * trial.timing->medianUs}) : std::nullopt;
    }
    const auto measuredAgain = [&](const KnownResults& known) {
        EXPECT_EQ(search(kernel, known).best, whole.best);
        std::vector<int64_t> variants;
        for (const Trial& trial : trials) {
            variants.insert(variants.end(), trial.id == 0 ? 1 : 0, trial.config["variant"]);
        }
        return variants;
    };
    EXPECT_THAT(measuredAgain({elsewhere}), ::testing::IsEmpty()) << "only the final timing was missing";
    elsewhere.pop_back();
    EXPECT_THAT(measuredAgain({elsewhere}), ElementsAre(0, 2, 4))
        << "the start, the best, and the one that was left";
}

TEST_P(Search, FaultsOnAnotherHostCostAWorkerAndNotTheConnection) {
    Host host({programFolder() / "fusebench-worker", "--host"}, false);
    host.confirm();
    BuildPool there(nullptr, &host);
    const DeviceInfo device = bench->device();
    Tunable kernel =
        doubling({slow, "*(volatile float*)8 = 1", "while (x[i] == x[i]) {}", "x[i] = x[i] * 2", quick});
    kernel.candidate = [plain = kernel.candidate](const Config& config) {
        Routine routine = plain(config);
        routine.temporaryBytes.assign(config["variant"] == 3 ? 1 : 0, int64_t{1} << 50);
        return routine;
    };
    bench.emplace(device, there, 3.0);
    const Outcome outcome = search(kernel);
    std::vector<TrialStatus> statuses(trials.size());
    std::ranges::transform(trials, statuses.begin(), &Trial::status);
    EXPECT_THAT(statuses, ElementsAre(TrialStatus::Ok, TrialStatus::Fault, TrialStatus::Timeout,
                                      TrialStatus::OutOfMemory, TrialStatus::Ok));
    std::ranges::for_each(trials, [](Trial& trial) { trial.id = 1; });
    EXPECT_EQ(search(kernel, {trials, outcome}).best, Config({{"variant", 4}}));
    EXPECT_EQ(std::ranges::count(trials, 0, &Trial::id), 1) << "memory may have come free";
    EXPECT_FALSE(host.isLost());
    bench.reset();
}

TEST_P(Search, KeepsTheBestSoFarWhenStoppedAndGoesOnLater) {
    const Tunable kernel = doubling({slow, quick, "x[i] = 0"});
    stopAfter = 2;
    const Outcome stopped = search(kernel);
    EXPECT_FALSE(stopped.complete);
    EXPECT_EQ(stopped.best.value_or(Config()).toString(), "variant=1");
    const std::vector<Trial> before = trials;
    ASSERT_EQ(before.size(), 2U);

    stopAfter = 0;
    *job.stop = false;
    EXPECT_TRUE(search(kernel, {before, stopped}).complete);
    ASSERT_EQ(trials.size(), 3U);
    EXPECT_EQ(trials[1].samplesUs, before[1].samplesUs);
}

// PyTorch issue 179246: launch overhead made the tuner pick the slower kernel.
TEST_P(Search, TimesOnTheDeviceAndSaysHow) {
    const bool onGpu = GetParam() == MachineKind::Gpu;
    EXPECT_EQ(bench->setup("generator", CachePolicy::Warm, job).timer, onGpu ? "cupti" : "clock");
    search(doubling({quick}));
    EXPECT_EQ(trials.at(0).peakBytes, 1024);
    EXPECT_EQ(trials.at(0).occupancy.has_value(), onGpu);
    EXPECT_EQ(trials.at(0).resources.registers.has_value(), onGpu);
}

// PyTorch issue 189121: near-ties flipped between processes, and the numerics with them.
TEST_P(Search, ComparesWithTheStartLooselyOrBitForBit) {
    Tunable kernel =
        doubling({slow, "x[i] = 2.000001f * x[i]", "x[i] = 2.001f * x[i]", "if (i > 0) x[i] = 2 * x[i]"});
    kernel.workload.reference = kernel.candidate(kernel.start);
    kernel.workload.check = Workload::Check::Close;
    EXPECT_EQ(search(kernel).best.value_or(Config()).toString(), "variant=1");
    EXPECT_THAT(trials.at(2).message, HasSubstr("differ from the starting config's"));
    EXPECT_THAT(trials.at(3).message, HasSubstr("1 of 256 elements"));

    options.bitwise = true;
    EXPECT_EQ(search(kernel).verdict, Outcome::Verdict::StartKept);
    EXPECT_THAT(trials.at(1).message, HasSubstr("in their bits"));
    EXPECT_EQ(search(doubling({slow, quick})).verdict, Outcome::Verdict::Improved);
    EXPECT_THROW(search(doubling({"x[i] = 3 * x[i]"})), WorkError);
}

TEST_P(Search, DoesNotMeasureTheSameBinaryTwice) {
    search(doubling({slow, quick, quick}));
    EXPECT_EQ(trials.at(2).status, TrialStatus::SameBinary);
    EXPECT_EQ(trials.at(2).timing, std::nullopt);
    EXPECT_THAT(trials.at(2).message, HasSubstr("variant=1"));
}

TEST_P(Search, TheStartIsTheFastestOfThoseThatTheCompilerWouldTime) {
    Tunable kernel = doubling({slow, quick});
    kernel.peers = {{{"variant", 1}}};
    EXPECT_EQ(search(kernel).verdict, Outcome::Verdict::Improved);
    kernel.isStartOpen = true;
    const Outcome outcome = search(kernel);
    EXPECT_EQ(outcome.start.toString(), "variant=1");
    EXPECT_EQ(outcome.verdict, Outcome::Verdict::StartKept);
}

TEST_P(Search, AWinnerMustNotLoseOverAllItsLaunchesNorBeWrongInAny) {
    Tunable kernel = doubling({slow, quick});
    const auto withOther = [&](const std::vector<std::string>& bodies, int launches) {
        kernel.launches = 10;
        kernel.otherSizes = {{launches, kernel.workload, doubling(bodies).candidate}};
        return search(kernel);
    };
    EXPECT_EQ(withOther({quick, slow}, 1).verdict, Outcome::Verdict::Improved);
    const Outcome lost = withOther({quick, slow}, 100);
    EXPECT_EQ(lost.best, kernel.start);
    EXPECT_THAT(lost.note, HasSubstr("slower in total"));
    EXPECT_THAT(withOther({slow, "x[i] = 0"}, 1).note, HasSubstr("wrong with other sizes"));
}

TEST_P(Search, AKnownWinnerIsJudgedAgainWhenTheKernelGainsALaunch) {
    Tunable kernel = doubling({slow, quick});
    const Outcome alone = search(kernel);
    kernel.otherSizes = {{1, kernel.workload, doubling({slow, "x[i] = 0"}).candidate, "xnumel=7"}};
    EXPECT_THAT(search(kernel, {trials, alone}).note, HasSubstr("wrong with other sizes"));
}

TEST_P(Search, OriginalsBeyondTheBudgetGoToTheHostInArgumentOrder) {
    Tunable kernel = doubling({"x[i * (fb::abs(x[i]) > 7 ? 1LL << 40 : 1)] = 2 * x[i]"});
    kernel.workload.check = Workload::Check::Close;
    kernel.workload.reference = kernel.candidate(kernel.start);
    for (const int64_t bytes : {4096, 512, 256}) {
        kernel.workload.arguments.push_back({"other", DType::F32, bytes, Argument::Use::Mutated});
    }
    // Only arguments on a GPU go to the host.
    const int onGpu = GetParam() == MachineKind::Gpu ? 1 : 0;
    for (const auto& [budget, onHost] :
         {std::pair(1600, 4096 + 256), std::pair(0, 5888), std::pair(5888, 0)}) {
        kernel.workload.cloneBudgetBytes = budget;
        search(kernel);
        EXPECT_EQ(trials.at(0).message, "");
        EXPECT_EQ(trials.at(0).hostBytes, onGpu * onHost);
        EXPECT_EQ(trials.at(0).peakBytes, 5888);
    }
}

INSTANTIATE_TEST_SUITE_P(On, Search, ::testing::Values(MachineKind::Cpu, MachineKind::Gpu),
                         [](const auto& each) { return nameOf(each.param); });

} // namespace
} // namespace fusebench::testing
