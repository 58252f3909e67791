// The cheaper forms of division, exp and tanh, on the values that seeded data never has.
#include "core/compiler/reference/interpreter.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <cmath>
#include <fmt/core.h>
#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

HostTensor tensorOf(DType dtype, const Sizes& sizes, const std::function<double(int64_t)>& element) {
    HostTensor tensor = HostTensor::zeros(dtype, sizes);
    for (int64_t i = 0; i < tensor.elements(); ++i) {
        tensor.set(i, Scalar::ofReal(element(i)));
    }
    return tensor;
}

class ShortForms : public ::testing::TestWithParam<MachineKind> {
protected:
    void SetUp() override {
        if (GetParam() == MachineKind::Gpu) {
            SKIP_WITHOUT_GPU();
        }
    }

    static Compilation compileUsing(const std::vector<std::string>& functions, const Graph& graph) {
        Compilation compilation = compile(graph, {});
        const Target target{"sm_90"};
        const Routine routine = kernelRoutine(compilation, 0, target, defaultConfig(compilation, 0, target));
        for (const std::string& function : functions) {
            EXPECT_THAT(routine.text(), ::testing::HasSubstr("fb::" + function + "("));
        }
        return compilation;
    }

    /// Signs, infinities and NaN must agree with the interpreter's, however small the element is.
    static void expectClose(const Compilation& compilation, const NamedTensors& inputs, double relative,
                            double absolute) {
        const NamedTensors results = Machine(GetParam()).run(compilation, inputs);
        for (const auto& [name, tensor] : interpret(*compilation.program, inputs)) {
            for (int64_t i = 0; i < tensor.elements(); ++i) {
                const double expected = tensor.at(i).asReal();
                const double actual = results.at(name).at(i).asReal();
                const bool isNear = std::isfinite(expected) &&
                                    std::abs(actual - expected) <= relative * std::abs(expected) + absolute;
                ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual)
                                                 : std::signbit(actual) == std::signbit(expected) &&
                                                       (actual == expected || isNear))
                    << name << "[" << i << "] is " << actual << ", not " << expected;
            }
        }
    }

    static void expectWithinBounds(const Compilation& compilation) {
        Machine machine(GetParam());
        const auto checked = machine.check(compilation, machine.defaultConfigs(compilation));
        EXPECT_EQ(describeWrong(checked.comparisons), "");
        EXPECT_EQ(combine(checked.comparisons).unbounded, 0);
    }
};

TEST_P(ShortForms, ASharedDivisorGivesTheSameQuotientsOverTheWholeRange) {
    const std::vector<double> sizes{
        0,        0x1p-149,  0x3p-149, 1e-39, 0x1p-126, 1e-30,  0x1p-70, 1e-10,   0.1,  1,    3,
        7,        21,        49,       1e10,  0x1p70,   0x3p70, 1e30,    0x1p127, 3e38, 0.75, 0x1.fffffep127,
        infinity, notANumber};
    const auto special = [&](int64_t i) { return i % 2 == 0 ? sizes[i / 2 % 24] : -sizes[i / 2 % 24]; };
    const Compilation compilation =
        compileUsing({"divideByShared"}, graphOf("x: \"f32[48, 48]\", d: \"f32[48, 1]\"",
                                                 {"y = aten.div.Tensor(x, d)", "return (y,)"}));
    expectClose(
        compilation,
        {{"x", tensorOf(DType::F32, {48, 48}, special)}, {"d", tensorOf(DType::F32, {48, 1}, special)}}, 0,
        0x1p-149);
}

TEST_P(ShortForms, ASharedDivisorKeepsWholeQuotientsWhole) {
    const auto divisor = [](int64_t row) { return static_cast<double>(row + 1); };
    const auto multiple = [&](int64_t i) { return divisor(i / 64) * static_cast<double>(i % 64); };
    const Compilation compilation =
        compileUsing({"divideByShared"}, graphOf("x: \"f32[200, 64]\", d: \"f32[200, 1]\"",
                                                 {"y = aten.div.Tensor(x, d)", "return (y,)"}));
    expectClose(
        compilation,
        {{"x", tensorOf(DType::F32, {200, 64}, multiple)}, {"d", tensorOf(DType::F32, {200, 1}, divisor)}}, 0,
        0);
}

TEST_P(ShortForms, SoftmaxKeepsMasksNanAndSubnormals) {
    constexpr int64_t length = 20000;
    // Each row falls from its first element to where the results are subnormal, and then zero.
    const std::vector<double> firsts{0, 3, -infinity, infinity, notANumber, 1e30, -3e38};
    const auto element = [&](int64_t i) {
        const int64_t row = i / length;
        const int64_t column = i % length;
        if (row == count(firsts) || column > 400) {
            return -infinity;
        }
        return column == 0 ? firsts[row] : -static_cast<double>(column);
    };
    const Compilation compilation =
        compileUsing({"subtractUnfused", "expToSum", "expOfNonPositive", "timesInverse"},
                     graphOf(fmt::format("x: \"bf16[8, {}]\"", length),
                             {"w = prims.convert_element_type.default(x, torch.float32)",
                              "a = aten.mul.Tensor(w, 0.3)", "m = aten.amax.default(a, [1], True)",
                              "d = aten.sub.Tensor(a, m)", "e = aten.exp.default(d)",
                              "s = aten.sum.dim_IntList(e, [1], True)", "q = aten.div.Tensor(e, s)",
                              "y = prims.convert_element_type.default(q, torch.bfloat16)", "return (y,)"}));
    expectClose(compilation, {{"x", tensorOf(DType::BF16, {8, length}, element)}}, 0x1p-7, 0x1p-133);
}

HostTensor everyBf16() {
    HostTensor all = HostTensor::zeros(DType::BF16, {1 << 16});
    for (size_t bits = 0; bits < 1U << 16; ++bits) {
        all.bytes[2 * bits] = static_cast<char>(bits % 256);
        all.bytes[2 * bits + 1] = static_cast<char>(bits / 256);
    }
    return all;
}

TEST_P(ShortForms, AreRightForEveryBf16) {
    const auto check = [](const std::string& function, const std::vector<std::string>& statements,
                          double relative) {
        expectClose(compileUsing({function}, graphOf("x: \"bf16[65536]\"", statements)), {{"x", everyBf16()}},
                    relative, relative * 0x1p-126);
    };
    check("shortTanh", {"y = aten.tanh.default(x)", "return (y,)"}, 0x1p-7);
    check("divideByAtLeastOne",
          {"w = prims.convert_element_type.default(x, torch.float32)", "e = aten.exp.default(w)",
           "a = aten.add.Tensor(e, 1)", "r = aten.reciprocal.default(a)",
           "y = prims.convert_element_type.default(r, torch.bfloat16)", "return (y,)"},
          0x1p-7);
    check("toFloat8<3, false>",
          {"q = prims.convert_element_type.default(x, torch.float8_e4m3fn)",
           "y = prims.convert_element_type.default(q, torch.float32)", "return (y,)"},
          0);
}

TEST_P(ShortForms, GeluIsRightForEveryBf16AndWithinTheBoundsOfF32) {
    for (const std::string function : {"tanh", "erf"}) {
        const auto geluThen = [&](const std::string& type, const std::string& last) {
            return compileUsing(
                {function + "BesideOne"},
                graphOf("x: \"" + type + "\"", {"w = prims.convert_element_type.default(x, torch.float32)",
                                                "t = aten." + function + ".default(w)",
                                                "a = aten.add.Tensor(t, 1)", "h = aten.mul.Tensor(w, 0.3)",
                                                "g = aten.mul.Tensor(h, a)", "y = " + last, "return (y,)"}));
        };
        expectClose(geluThen("bf16[65536]", "prims.convert_element_type.default(g, torch.bfloat16)"),
                    {{"x", everyBf16()}}, 0x1p-7, 0x1p-22);
        expectWithinBounds(geluThen(GetParam() == MachineKind::Gpu ? "f32[4194304, 2]" : "f32[16384, 2]",
                                    "aten.amax.default(g, [1])"));
    }
}

// A row's result shows the f32 value that a 16-bit store would round.
TEST_P(ShortForms, StayWithinTheBoundsOfF32) {
    expectWithinBounds(compileUsing(
        {"shortTanh"}, graphOf("x: \"f32[65536, 2]\"", {"t = aten.tanh.default(x)",
                                                        "y = aten.amax.default(t, [1])", "return (y,)"})));
    const auto shifted = [](const std::string& reduction) {
        return graphOf("x: \"bf16[16384, 4]\"",
                       {"w = prims.convert_element_type.default(x, torch.float32)",
                        "a = aten.mul.Tensor(w, 16)", "m = aten.amax.default(a, [1], True)",
                        "d = aten.sub.Tensor(a, m)", "e = aten.exp.default(d)",
                        "y = aten." + reduction + "(e, [1])", "return (y,)"});
    };
    expectWithinBounds(compileUsing({"expOfNonPositive"}, shifted("amin.default")));
    expectWithinBounds(compileUsing({"expToSum"}, shifted("sum.dim_IntList")));
}

INSTANTIATE_TEST_SUITE_P(Cases, ShortForms, ::testing::Values(MachineKind::EmulatedCuda, MachineKind::Gpu),
                         [](const auto& each) { return nameOf(each.param); });

} // namespace
} // namespace fusebench::testing
