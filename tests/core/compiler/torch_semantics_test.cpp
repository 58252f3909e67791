// What C++ leaves undefined, and what PyTorch's settings change.
#include "core/compiler/passes/shapes.h"
#include "core/compiler/reference/interpreter.h"
#include "core/support/containers.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <cmath>
#include <fmt/core.h>

namespace fusebench::testing {
namespace {

HostTensor tensorOf(DType dtype, const Sizes& sizes, const std::vector<Scalar>& values) {
    HostTensor tensor = HostTensor::zeros(dtype, sizes);
    for (int i = 0; i < count(values); ++i) {
        tensor.set(i, values[i]);
    }
    return tensor;
}

class Edges : public ::testing::TestWithParam<MachineKind> {
protected:
    void SetUp() override {
        if (GetParam() == MachineKind::Gpu) {
            SKIP_WITHOUT_GPU();
        }
    }

    static Compilation compileEach(const std::string& parameters, const std::vector<std::string>& calls,
                                   const PlanInputs& inputs = {}) {
        std::vector<std::string> statements;
        std::string results;
        for (const std::string& call : calls) {
            results += fmt::format("r{}, ", statements.size());
            statements.push_back(fmt::format("r{} = {}", statements.size(), call));
        }
        statements.push_back("return (" + results + ")");
        return compile(graphOf(parameters, statements), inputs);
    }
};

// The emulator traps on undefined behaviour.
TEST_P(Edges, IntegersWrapAndShiftAsInTheInterpreter) {
    std::vector<std::string> calls{"aten.neg.default(a)",
                                   "aten.abs.default(a)",
                                   "aten.pow.Tensor_Scalar(a, 3)",
                                   "aten.prod.dim_int(b, 0)",
                                   "aten.cumsum.default(b, 0)",
                                   "aten.sum.default(b)",
                                   "aten.floor_divide.default(a, b)",
                                   "aten.pow.Tensor_Tensor(a, b)",
                                   "aten.add.Tensor(a, b, alpha=3)"};
    for (const char* op :
         {"add", "sub", "mul", "remainder", "fmod", "bitwise_left_shift", "bitwise_right_shift"}) {
        calls.push_back(fmt::format("aten.{}.Tensor(a, b)", op));
    }
    calls.emplace_back("aten.div.Tensor_mode(a, b, rounding_mode='trunc')");
    Machine machine(GetParam());
    for (const DType dtype : {DType::I64, DType::I32, DType::I16}) {
        std::vector values{lowestOf(dtype), highestOf(dtype)};
        for (const int value : {-1, 0, 1, 31, 32, 64}) {
            values.push_back(Scalar::ofInteger(value));
        }
        const Compilation compilation =
            compileEach(fmt::format(R"(a: "{0}[8, 1]", b: "{0}[8]")", nameOf(dtype)), calls);
        const NamedTensors inputs{{"a", tensorOf(dtype, {8, 1}, values)},
                                  {"b", tensorOf(dtype, {8}, values)}};
        EXPECT_TRUE(
            tensorsMatch(machine.run(compilation, inputs), interpret(*compilation.untouched, inputs)));
    }
}

TEST_P(Edges, ARealThatFitsNoIntegerLeavesTheOthersRight) {
    std::vector<std::string> calls;
    for (const char* type : {"int64", "int32", "int16", "int8", "uint8"}) {
        calls.push_back(fmt::format("prims.convert_element_type.default(a, torch.{})", type));
    }
    std::vector<Scalar> values;
    for (const double value : {-300.7, 1e30, -1e30, 3e9, HUGE_VAL, std::nan("")}) {
        values.push_back(Scalar::ofReal(value));
    }
    const NamedTensors results =
        Machine(GetParam())
            .run(compileEach(R"(a: "f32[6]")", calls), {{"a", tensorOf(DType::F32, {6}, values)}});
    EXPECT_EQ(results.at("output_0").at(3).integer, 3'000'000'000);
    EXPECT_EQ(results.at("output_2").at(0).integer, -300);
    EXPECT_EQ(results.at("output_4").at(0).integer, 212);
}

TEST_P(Edges, Float8SaturatesIfPyTorchDoes) {
    const Graph graph = graphOf(R"(a: "f32[2]")",
                                {"b = prims.convert_element_type.default(a, torch.float8_e4m3fn)",
                                 "c = prims.convert_element_type.default(b, torch.float32)", "return (c,)"});
    const NamedTensors inputs{{"a", tensorOf(DType::F32, {2}, {Scalar::ofReal(-1e4), Scalar::ofReal(464)})}};
    Machine machine(GetParam());
    const HostTensor saturated =
        machine.run(compile(graph, with("float8_saturation=on")), inputs).at("output_0");
    const HostTensor plain =
        machine.run(compile(graph, with("float8_saturation=off")), inputs).at("output_0");
    EXPECT_EQ(saturated.at(0).asReal(), -448);
    EXPECT_TRUE(std::isnan(plain.at(0).asReal()));
    EXPECT_EQ(plain.at(1).asReal(), 448);
}

TEST_P(Edges, AMatmulInTf32PassesItsReference) {
    const Compilation compilation =
        compileEach(R"(a: "f32[64, 256]", b: "f32[256, 64]")", {"aten.mm.default(a, b)"}, with("tf32=on"));
    Machine machine(GetParam());
    EXPECT_EQ(describeWrong(machine.check(compilation, machine.defaultConfigs(compilation)).comparisons), "");
    EXPECT_NE(compilation.calls.at(0).identity,
              compileEach(R"(a: "f32[64, 256]", b: "f32[256, 64]")", {"aten.mm.default(a, b)"})
                  .calls.at(0)
                  .identity)
        << "the one must not take the other's time";
}

INSTANTIATE_TEST_SUITE_P(Machines, Edges,
                         ::testing::Values(MachineKind::Cpu, MachineKind::EmulatedCuda, MachineKind::Gpu),
                         [](const auto& each) { return nameOf(each.param); });

TEST(DeterministicMode, LeavesASumOfRealsInAnyOrderToPyTorch) {
    const auto libraryCalls = [](const std::string& type, const char* settings) {
        return planOf(fmt::format(R"(x: "{0}[8, 4]", i: "i64[16]", v: "{0}[16, 4]")", type),
                      {fmt::format(R"(y: "{}[8, 4]" = aten.index_put.default(x, [i], v, True))", type),
                       "return (y,)"},
                      with(settings))
            .libraryCalls();
    };
    EXPECT_EQ(libraryCalls("f32", "deterministic=off"), 0);
    EXPECT_EQ(libraryCalls("f32", "deterministic=on"), 1);
    EXPECT_EQ(libraryCalls("i64", "deterministic=on"), 0);
}

} // namespace
} // namespace fusebench::testing
