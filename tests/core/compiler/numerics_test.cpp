// Whole plans against eager PyTorch's results, and random ones against the fp64 reference.
#include "core/compiler/reference/interpreter.h"
#include "core/formats/python/fx_readable.h"
#include "core/support/text.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

namespace fusebench::testing {
namespace {

const auto machines = ::testing::Values(MachineKind::Cpu, MachineKind::EmulatedCuda, MachineKind::Gpu);

const std::vector eachPassChanged{"inlining=off",
                                  "fusion=off",
                                  "reinplace=off",
                                  "reuse=off",
                                  "loop_order=off",
                                  "rewrite=off",
                                  "reorder=off",
                                  "foreach=off",
                                  "template=off",
                                  "force_template=on",
                                  "inlining=off fusion=off"};

std::vector<std::string> eagerCases() {
    std::vector<std::string> cases;
    for (const std::string group : {"numerics", "ops"}) {
        for (const auto& entry : std::filesystem::directory_iterator(fixture(group))) {
            cases.push_back(group + "/" + entry.path().filename().string());
        }
    }
    std::sort(cases.begin(), cases.end());
    return cases;
}

NamedTensors tensorsIn(const std::string& name) {
    return readSafetensors(readFile(fixture(name)), name);
}

class Eager : public ::testing::TestWithParam<std::tuple<MachineKind, std::string>> {};

TEST_P(Eager, GivesTheSameResults) {
    const auto& [kind, name] = GetParam();
    if (kind == MachineKind::Gpu) {
        SKIP_WITHOUT_GPU();
    }
    const Graph graph = readGraph(fixture(name) / "fx_graph_readable.py");
    const Compilation compilation = compile(graph, {});
    const NamedTensors inputs = tensorsIn(name + "/inputs.safetensors");
    const NamedTensors expected = tensorsIn(name + "/expected.safetensors");
    Machine machine(kind);
    EXPECT_TRUE(tensorsMatch(machine.run(compilation, inputs), expected));
    // A setting that leaves the kernels as they are builds nothing.
    for (const char* settings : name.starts_with("ops")
                                    ? std::vector{"reinplace=off reuse=off foreach=off force_template=on"}
                                    : eachPassChanged) {
        EXPECT_TRUE(tensorsMatch(machine.run(compile(graph, with(settings)), inputs), expected)) << settings;
    }
    if (kind == MachineKind::Cpu) {
        EXPECT_TRUE(tensorsMatch(interpret(*compilation.untouched, inputs), expected))
            << "in the interpreter";
    }
}

INSTANTIATE_TEST_SUITE_P(Cases, Eager, ::testing::Combine(machines, ::testing::ValuesIn(eagerCases())),
                         [](const auto& each) {
                             return nameOf(std::get<0>(each.param)) + "_" +
                                    replaceAll(std::get<1>(each.param), "/", "_");
                         });

class Reference : public ::testing::TestWithParam<std::string> {};

// The fp64 reference must accept what is right, for the whole plan and for each call on its own.
TEST_P(Reference, AcceptsEveryKindOfCall) {
    const Compilation compilation = compile(readGraph(fixture(GetParam()) / "fx_graph_readable.py"), {});
    Machine machine(firstGpu() ? MachineKind::Gpu : MachineKind::Cpu);
    const Comparison total =
        combine(machine.check(compilation, machine.defaultConfigs(compilation)).comparisons);
    EXPECT_EQ(total.wrong, 0);
    EXPECT_LE(total.unbounded, total.elements / 50);
    for (size_t call = 0; call < compilation.calls.size(); call += 1 + compilation.calls.size() / 4) {
        EXPECT_EQ(describeWrong(machine.check(tunableWork(compilation.calls[call], machine.target()))), "")
            << compilation.plan.calls[call].name;
    }
}

INSTANTIATE_TEST_SUITE_P(Cases, Reference,
                         ::testing::Values("ops/scatters", "ops/view_scatters", "ops/positions", "ops/scans",
                                           "ops/matmuls", "ops/foreach", "ops/layouts", "ops/random_numbers",
                                           "numerics/kv_cache_update"),
                         [](const auto& each) { return replaceAll(each.param, "/", "_"); });

// PyTorch issue 198270: a write was fused with a read of other positions, which showed only at full size.
TEST(LargeNumerics, AWriteBackIsNotFusedWithAReversedRead) {
    const std::string small =
        readFile(fixture("numerics/write_back_then_reversed_read/fx_graph_readable.py"));
    const Compilation compilation =
        compile(readFxGraph(replaceAll(replaceAll(small, "[64", "[1024"), "130]", "2048]"), "large.py"), {});
    Machine machine(firstGpu() ? MachineKind::Gpu : MachineKind::Cpu);
    const Comparison total =
        combine(machine.check(compilation, machine.defaultConfigs(compilation)).comparisons);
    EXPECT_EQ(total.elements, 2 * 1024 * 2048);
    EXPECT_EQ(total.wrong + total.unbounded, 0);
    EXPECT_EQ(total.largestError, 0);
}

/// Forces or forbids a few fusions at random, as far as that is legal.
Compilation compileWithOverrides(const Graph& graph, PlanInputs inputs, std::mt19937& random) {
    Compilation compilation = compile(graph, inputs);
    for (int tries = 0; tries < 4 && !compilation.plan.decisions.empty(); ++tries) {
        const Decision& decision = compilation.plan.decisions[random() % compilation.plan.decisions.size()];
        const bool wasFused = decision.verdict == Decision::Verdict::Accepted;
        PlanInputs changed = inputs;
        (wasFused ? changed.split : changed.fuse).emplace_back(decision.first, decision.second);
        try {
            if (Compilation other = compile(graph, changed); other.unmet.empty()) {
                compilation = std::move(other);
                inputs = changed;
            }
        } catch (const InputError&) { // NOLINT(bugprone-empty-catch): a party may be an input.
        }
    }
    return compilation;
}

/// FUSEBENCH_RANDOM_GRAPHS asks for a longer search than a test run can afford.
int randomGraphCount() {
    const char* wish = std::getenv("FUSEBENCH_RANDOM_GRAPHS");
    return static_cast<int>(parseInteger(wish != nullptr ? wish : "").value_or(16));
}

class RandomGraph : public ::testing::TestWithParam<std::tuple<MachineKind, int>> {};

TEST_P(RandomGraph, MatchesTheReference) {
    const auto [kind, seed] = GetParam();
    if (kind == MachineKind::Gpu) {
        SKIP_WITHOUT_GPU();
    }
    std::mt19937 random(3 * seed + static_cast<int>(kind));
    const std::string text = randomGraphText(random);
    // Low thresholds bring the strategies for large tensors within reach of small ones.
    PlanInputs inputs;
    if (random() % 2 == 0) {
        inputs.settings["split_min_elements"] = "256";
    }
    if (random() % 2 == 0) {
        inputs.settings["persistent_max_bytes"] = "0";
    }
    if (random() % 2 == 0) {
        inputs.settings.merge(with(eachPassChanged[random() % eachPassChanged.size()]).settings);
    }
    if (seed % 2 == 1) {
        inputs.settings.merge(with("shared_launch=on dependent_launch=on norm_prologue=on").settings);
    }
    Graph graph = readFxGraph(text, "random.py");
    graph.nodes[1].isDonated = random() % 2 == 0;
    const Compilation compilation = compileWithOverrides(graph, inputs, random);
    SCOPED_TRACE(text + compilation.plan.inputs.toString());
    Machine machine(kind);
    std::vector<Config> configs;
    while (configs.size() < compilation.kernels.size()) {
        configs.push_back(randomConfig(tunableKernel(compilation, count(configs), machine.target()), random));
    }
    const auto checked = machine.check(compilation, configs);
    EXPECT_EQ(describeWrong(checked.comparisons), "");
    EXPECT_EQ(combine(checked.comparisons).unbounded, 0);
    // The reference kernels share the loop IR with the plan, and the interpreter does not. It
    // differs from kernels by roundings that cancellation can magnify, so it is held to their scale.
    for (const auto& [name, expected] : interpret(*compilation.untouched, checked.before)) {
        if (name == graph.nodes[1].name && graph.nodes[1].isDonated) {
            continue;
        }
        double scale = 1;
        double error = 0;
        for (int64_t i = 0; i < expected.elements(); ++i) {
            scale = std::max(scale, std::abs(expected.at(i).asReal()));
            error =
                std::max(error, std::abs(expected.at(i).asReal() - checked.after.at(name).at(i).asReal()));
        }
        EXPECT_LE(error, scale / 64) << name;
    }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraph,
                         ::testing::Combine(machines, ::testing::Range(0, randomGraphCount())),
                         [](const auto& each) {
                             return nameOf(std::get<0>(each.param)) + "_" +
                                    std::to_string(std::get<1>(each.param));
                         });

} // namespace
} // namespace fusebench::testing
