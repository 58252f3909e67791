// Whole plans against eager PyTorch's results, and random ones against the fp64 reference.
#include "core/compiler/reference/interpreter.h"
#include "core/formats/fx_readable.h"
#include "core/support/text.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

namespace fusebench::testing {
namespace {

const auto machines = ::testing::Values(MachineKind::Cpu, MachineKind::EmulatedCuda, MachineKind::Gpu);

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
    const Compilation compilation = compile(readGraph(fixture(name) / "fx_graph_readable.py"), {});
    const NamedTensors inputs = tensorsIn(name + "/inputs.safetensors");
    const NamedTensors expected = tensorsIn(name + "/expected.safetensors");
    EXPECT_TRUE(tensorsMatch(Machine(kind).run(compilation, inputs), expected));
    if (kind == MachineKind::Cpu) {
        EXPECT_TRUE(tensorsMatch(interpret(*compilation.program, inputs), expected)) << "in the interpreter";
    }
}

INSTANTIATE_TEST_SUITE_P(Cases, Eager, ::testing::Combine(machines, ::testing::ValuesIn(eagerCases())),
                         [](const auto& each) {
                             return nameOf(std::get<0>(each.param)) + "_" +
                                    replaceAll(std::get<1>(each.param), "/", "_");
                         });

/// A few steps from the start, to wherever the space allows.
Config randomConfig(const Tunable& kernel, std::mt19937& random) {
    Config config = kernel.start;
    for (int step = 0; step < 12; ++step) {
        const std::string& field = kernel.space.fields[random() % kernel.space.fields.size()].name;
        const Config next = config.with(field, random() % 2 == 0 ? config[field] * 2 : config[field] / 2);
        config = kernel.space.allows(next) ? next : config;
    }
    return config;
}

/// FUSEBENCH_RANDOM_GRAPHS asks for a longer search than a test run can afford.
int randomGraphCount() {
    const char* wish = std::getenv("FUSEBENCH_RANDOM_GRAPHS");
    return static_cast<int>(parseInteger(wish != nullptr ? wish : "").value_or(12));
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
    SCOPED_TRACE(text);
    const Compilation compilation = compile(readFxGraph(text, "random.py"), inputs);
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
    for (const auto& [name, expected] : interpret(*compilation.program, checked.before)) {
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
