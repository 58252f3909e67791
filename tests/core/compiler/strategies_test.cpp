// Each way to read a tensor only once: when it is chosen, and that it is right with any config.
#include "core/compiler/reference/interpreter.h"
#include "core/support/text.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::HasSubstr;
using Statements = std::vector<std::string>;

const Statements softmax{"w = prims.convert_element_type.default(x, torch.float32)",
                         "m = aten.amax.default(w, [1], True)",
                         "d = aten.sub.Tensor(w, m)",
                         "e = aten.exp.default(d)",
                         "s = aten.sum.dim_IntList(e, [1], True)",
                         "y = aten.div.Tensor(e, s)",
                         "return (y, m, s)"};
const Statements bothWays{"r = aten.mean.dim(x, [1], True)",
                          "y = aten.sub.Tensor(x, r)",
                          "p = aten.mul.Tensor(y, x)",
                          "c = aten.sum.dim_IntList(p, [0])",
                          "h = aten.amax.default(x, [0])",
                          "t = aten.sum.default(x)",
                          "return (y, c, h, t)"};

struct Case {
    std::string name;
    std::string parameters;
    Statements statements;
    std::string kind; ///< Of the plan's only kernel.
    Config fields;    ///< Set in the config that must show `technique` in its source.
    std::string technique;
};

void PrintTo(const Case& each, std::ostream* stream) { // NOLINT(readability-identifier-naming): gtest's name.
    *stream << each.name;
}

const std::vector<Case> cases{
    {"rows_and_columns", R"(x: "f32[77, 200]")", bothWays, "mixed_reduction", {}, "storeStates"},
    {"rows_and_odd_columns", R"(x: "bf16[70, 333]")", bothWays, "mixed_reduction", {}, "storeStates"},
    {"transpose_and_total",
     R"(x: "f16[72, 200]")",
     {"t = aten.t.default(x)", "y = aten.clone.default(t, memory_format = torch.contiguous_format)",
      "m = aten.amax.default(x)", "return (y, m)"},
     "tiled_reduction",
     {},
     "YBLOCK"},
    {"odd_rows", R"(x: "f16[9, 1001]")", softmax, "persistent_reduction", {}, "int edge"},
    {"online",
     R"(x: "bf16[5, 9001]")",
     softmax,
     "persistent_reduction",
     {{"CLUSTER", 1}, {"persistent", 0}},
     "earlier_max"},
    {"online_in_a_cluster",
     R"(x: "f32[3, 20000]")",
     softmax,
     "persistent_reduction",
     {{"CLUSTER", 2}, {"persistent", 0}},
     "combineInCluster<CLUSTER"},
    {"held_in_a_cluster",
     R"(x: "f16[3, 8191]")",
     softmax,
     "persistent_reduction",
     {{"CLUSTER", 4}},
     "combineInCluster<CLUSTER"},
    {"odd_elements",
     R"(x: "f16[30, 49]", b: "f16[30, 1]")",
     {"n = aten.add.Tensor(x, b)", "return (n,)"},
     "pointwise",
     {},
     "LANES = 8"},
    {"one_hot",
     R"(x: "f32[9, 300]", t: "i64[9, 1]", g: "f32[9, 1]")",
     {"i = prims.iota.default(300, start = 0, step = 1, dtype = torch.int64)", "e = aten.eq.Tensor(t, i)",
      "h = aten.where.ScalarOther(e, g, 0.125)", "s = aten.sum.dim_IntList(h, [1], True)",
      "y = aten.mul.Tensor(x, s)", "return (y,)"},
     "persistent_reduction",
     {},
     "(300 - (fb::u64("},
    {"equal_pieces",
     R"(x: "bf16[7, 96]")",
     {"p = aten.split.Tensor(x, 32, 1)", "a = p[0]", "b = p[1]", "n = aten.neg.default(b)",
      "m = aten.mul.Tensor(a, b)", "c = aten.cat.default([n, a, m], 1)", "y = aten.add.Tensor(c, x)",
      "return (y,)"},
     "pointwise",
     {},
     "over 224 elements"},
    {"channels",
     R"(x: "bf16[67, 64]", w: "f32[64]")",
     {"y = aten.mul.Tensor(x, w)", "return (y,)"},
     "pointwise",
     {},
     "first % 64"},
    {"widening", R"(x: "bf16[9, 1001]")", softmax, "persistent_reduction", {{"lanes", 4}}, "LANES = 4"},
    {"running_statistics",
     R"(x: "bf16[12000, 24]", m: "f32[24]", v: "f32[24]")",
     {"w = prims.convert_element_type.default(x, torch.float32)", "p = aten.var_mean.correction(w, [0])",
      "a = p[0]", "b = p[1]", "n = aten.lerp.Scalar(m, b, 0.1)", "u = aten.lerp.Scalar(v, a, 0.1)",
      "c = aten.copy_.default(m, n)", "d = aten.copy_.default(v, u)", "return (a, b)"},
     "split_reduction",
     {},
     "storeColumns<X_THREADS"},
    {"running_maxima",
     R"(x: "f32[40, 300]", m: "f32[40]")",
     {"a = aten.amax.default(x, [1])", "n = aten.maximum.default(m, a)", "s = aten.sub.Tensor(n, m)",
      "c = aten.copy_.default(m, n)", "return (s,)"},
     "persistent_reduction",
     {},
     "r_thread == 0"},
    {"foreach_norms",
     R"(a: "f32[40, 130]", b: "f16[1003]", c: "f32[7]")",
     {"n = aten._foreach_norm.Scalar([a, b, c])", "p = n[0]", "q = n[1]", "r = n[2]", "return (p, q, r)"},
     "foreach",
     {},
     "::finish("},
};

Compilation compileSmall(const Case& each) {
    return compile(graphOf(each.parameters, each.statements),
                   with(each.kind == "mixed_reduction" || each.kind == "tiled_reduction"
                            ? "split_min_elements=1024"
                            : "reuse=on"));
}

Config withFields(Config config, const Config& fields) {
    for (const auto& [field, value] : fields.entries()) {
        config = config.with(field, value);
    }
    return config;
}

class Strategies : public ::testing::TestWithParam<std::tuple<MachineKind, Case>> {};

TEST_P(Strategies, AreChosenAndMatchTheReference) {
    const auto& [kind, each] = GetParam();
    if (kind == MachineKind::Gpu) {
        SKIP_WITHOUT_GPU();
    }
    const Compilation compilation = compileSmall(each);
    ASSERT_EQ(compilation.plan.calls.size(), 1U);
    EXPECT_EQ(compilation.plan.kernels[0].kind, each.kind);
    Machine machine(kind);
    const Tunable kernel = tunableKernel(compilation, 0, machine.target());
    std::vector configs{kernel.start};
    if (machine.target().hasClusters()) {
        configs[0] = withFields(kernel.start, each.fields);
        ASSERT_TRUE(kernel.space.allows(configs[0])) << configs[0].toString();
        EXPECT_THAT(kernel.candidate(configs[0]).text(), HasSubstr(each.technique));
    }
    for (std::mt19937 random(count(each.name)); count(configs) < (kind == MachineKind::Gpu ? 8 : 3);) {
        configs.push_back(randomConfig(kernel, random));
    }
    for (const Config& config : configs) {
        const auto comparisons = machine.check(compilation, {config}).comparisons;
        EXPECT_EQ(describeWrong(comparisons), "") << config.toString();
        EXPECT_EQ(combine(comparisons).unbounded, 0);
    }
}

INSTANTIATE_TEST_SUITE_P(
    Cases, Strategies,
    ::testing::Combine(::testing::Values(MachineKind::Cpu, MachineKind::EmulatedCuda, MachineKind::Gpu),
                       ::testing::ValuesIn(cases)),
    [](const auto& each) { return nameOf(std::get<0>(each.param)) + "_" + std::get<1>(each.param).name; });

TEST(OnlineSoftmax, TreatsInfinitiesAndNanLikeTwoPasses) {
    constexpr int64_t length = 9001;
    const double infinity = std::numeric_limits<double>::infinity();
    const Compilation compilation =
        compile(graphOf(fmt::format("x: \"f32[6, {}]\"", length), softmax), with("persistent_max_bytes=0"));
    ASSERT_EQ(compilation.plan.kernels.at(0).kind, "looped_reduction");
    HostTensor x = HostTensor::zeros(DType::F32, {6, length});
    for (int64_t i = 0; i < x.elements(); ++i) {
        // The first row is masked altogether, the second but for its end, and the third grows steeply.
        x.set(i, Scalar::ofReal(i < 2 * length - 3 ? -infinity
                                                   : static_cast<double>(i / length == 2 ? i / 64 : i % 7)));
    }
    x.set(3 * length + 5, Scalar::ofReal(infinity));
    x.set(4 * length + 8000, Scalar::ofReal(std::nan("")));
    x.set(5 * length, Scalar::ofReal(-infinity));
    Machine machine(firstGpu() ? MachineKind::Gpu : MachineKind::EmulatedCuda);
    EXPECT_TRUE(
        tensorsMatch(machine.run(compilation, {{"x", x}}), interpret(*compilation.untouched, {{"x", x}})));
}

TEST(Moments, OfEqualElementsAreExactAndAnOutlierCostsNoDigits) {
    const std::vector<double> levels{0.1, -12345.678, 1e-20, -3e38, 3};
    for (const std::string axis : {"0", "1"}) {
        const bool isColumns = axis == "0";
        const Sizes sizes = isColumns ? Sizes{1000, 5} : Sizes{5, 1000};
        const Compilation compilation =
            compile(graphOf("x: \"f32" + formatList(sizes) + "\"",
                            {"both = aten.var_mean.correction(x, [" + axis + "], correction = 0)",
                             "v = both[0]", "m = both[1]", "return (v, m)"}),
                    {});
        HostTensor x = HostTensor::zeros(DType::F32, sizes);
        for (int64_t i = 0; i < x.elements(); ++i) {
            x.set(i,
                  Scalar::ofReal(i == (isColumns ? 4 : 4000) ? 5000 : levels[isColumns ? i % 5 : i / 1000]));
        }
        const NamedTensors results =
            Machine(firstGpu() ? MachineKind::Gpu : MachineKind::EmulatedCuda).run(compilation, {{"x", x}});
        for (int64_t row = 0; row < 4; ++row) {
            EXPECT_EQ(results.at("output_0").at(row).real, 0) << axis;
            EXPECT_EQ(results.at("output_1").at(row).real, static_cast<float>(levels[row])) << axis;
        }
        EXPECT_NEAR(results.at("output_0").at(4).real / (4997.0 * 4997 * 0.999e-3), 1, 1e-6) << axis;
    }
}

TEST(MixedReductions, NeedEnoughRowsThatABlockCanHoldAndNoResultTooEarly) {
    const Statements sums{"r = aten.sum.dim_IntList(x, [1])", "c = aten.sum.dim_IntList(x, [0])",
                          "return (r, c)"};
    const char* large = R"(x: "f32[8192, 1024]")";
    EXPECT_EQ(planOf(large, sums).kernels.at(0).kind, "mixed_reduction");
    EXPECT_EQ(decisionBy(planOf(large, sums, with("mixed_reductions=off")), "mixed_reductions").basis,
              Decision::Class::Forced);
    EXPECT_THAT(decisionBy(planOf(R"(x: "f32[64, 32]")", sums), "too_few_rows").reason,
                HasSubstr("too little work"));
    EXPECT_THAT(decisionBy(planOf(R"(x: "f32[8192, 65536]")", sums), "different_reductions").reason,
                HasSubstr("a block can hold"));
    const Plan early = planOf(large, {"c = aten.sum.dim_IntList(x, [0], True)", "d = aten.sub.Tensor(x, c)",
                                      "r = aten.sum.dim_IntList(d, [1])", "return (r,)"});
    EXPECT_THAT(decisionBy(early, "different_reductions").reason, HasSubstr("is needed before"));
}

} // namespace
} // namespace fusebench::testing
