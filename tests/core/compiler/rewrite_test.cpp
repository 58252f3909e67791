// Pattern replacement, and what new nodes keep of the old ones.
#include "core/compiler/executable.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::vector<std::string> product{"# File: model.py:7 in forward, code: return a @ b",
                                       "mm = aten.mm.default(a, b)", "return (mm,)"};

TEST(Rewrite, PadsOnlyAMatmulThatIsMisalignedAndBoundByArithmetic) {
    const std::string misaligned = R"(a: "bf16[4096, 1023]", b: "bf16[1023, 2047]")";
    const Plan plan = planOf(misaligned, product);
    EXPECT_THAT(decisionBy(plan, "pad_mm").reason,
                HasSubstr("Padded from 4096 x 1023 x 2047 to 4096 x 1024 x 2048"));
    EXPECT_THAT(callNames(plan), ElementsAre("fused_mm_0", "fused_mm_1", "aten.mm.default", "fused_mm_2"));
    EXPECT_THAT(plan.calls[0].nodes, ElementsAre("mm"));
    EXPECT_THAT(plan.calls[0].ops, ElementsAre("aten.constant_pad_nd.default"));

    EXPECT_EQ(planOf(R"(a: "bf16[4095, 1024]", b: "bf16[1024, 2048]")", product).decisions.at(0).kind,
              Decision::Kind::Template);
    EXPECT_EQ(planOf(R"(a: "f32[4096, 1023]", b: "f32[1023, 2047]")", product).calls.size(), 1U);
    const Plan thin = planOf(R"(a: "bf16[8, 1023]", b: "bf16[1023, 2047]")", product);
    EXPECT_THAT(decisionBy(thin, "pad_mm").reason, HasSubstr("Not padded"));
    for (const char* off : {"rewrite=off", "pad_mm=off"}) {
        EXPECT_EQ(planOf(misaligned, product, with(off)).calls.size(), 1U);
        EXPECT_EQ(decisionBy(planOf(misaligned, product, with(off)), "pad_mm").basis,
                  Decision::Class::Forced);
    }
}

TEST(Rewrite, APaddedMatmulGivesTheSameResult) {
    const Graph graph =
        graphOf(R"(a: "f16[605, 601]", b: "f16[605, 603]", c: "f16[603]")",
                {"t = aten.t.default(a)", "mm = aten.addmm.default(c, t, b)", "return (mm,)"});
    NamedTensors inputs;
    for (const auto& [name, sizes] :
         std::map<std::string, Sizes>{{"a", {605, 601}}, {"b", {605, 603}}, {"c", {603}}}) {
        HostTensor& tensor = inputs[name] = HostTensor::zeros(DType::F16, sizes);
        for (int64_t i = 0; i < tensor.elements(); ++i) {
            tensor.set(i, Scalar::ofInteger(i * i % 7 - 2));
        }
    }
    const Compilation padded = compile(graph, with("template=off"));
    ASSERT_THAT(decisionBy(padded.plan, "pad_mm").reason, HasSubstr("to 608 x 605 x 608"));
    Machine machine(MachineKind::Cpu);
    EXPECT_EQ(machine.run(padded, inputs).at("output_0").bytes,
              machine.run(compile(graph, with("rewrite=off")), inputs).at("output_0").bytes);
}

TEST(Rewrite, AMatmulOfFewRowsBecomesSumsThatReadEachWeightOnce) {
    const std::vector<std::string> gated{"t = aten.t.default(w)",     "a = aten.addmm.default(c, x, t)",
                                         "s = aten.t.default(v)",     "b = aten.mm.default(x, s)",
                                         "y = aten.mul.Tensor(a, b)", "return (y,)"};
    const auto graphWith = [&](int rows) {
        return graphOf(
            fmt::format(R"(x: "bf16[{}, 256]", w: "bf16[96, 256]", v: "bf16[96, 256]", c: "bf16[96]")", rows),
            gated);
    };
    EXPECT_EQ(compile(graphWith(1), with("template=off")).plan.libraryCalls(), 2);
    EXPECT_EQ(decisionBy(compile(graphWith(1), {}).plan, "few_rows").basis, Decision::Class::Forced);
    EXPECT_GT(compile(graphWith(5), with("few_rows=on")).plan.libraryCalls(), 0);
    const Plan fed =
        planOf(R"(x: "bf16[1, 256]", w: "bf16[256, 96]")",
               {"e = aten.exp.default(x)", "y = aten.mm.default(e, w)", "return (y,)"}, with("few_rows=on"));
    EXPECT_THAT(decisionBy(fed, "recompute_cost").reason, HasSubstr("each of the 96 rows"));
    for (const int rows : {1, 3}) {
        const Compilation summed = compile(graphWith(rows), with("few_rows=on"));
        EXPECT_EQ(summed.plan.libraryCalls(), 0);
        EXPECT_LE(summed.plan.calls.size(), rows == 1 ? 1U : 2U);
        EXPECT_LT(summed.plan.calls[0].bytesMoved(), 2 * 96 * 256 * 2 * 11 / 10);
        for (const MachineKind kind : {MachineKind::Cpu, MachineKind::EmulatedCuda}) {
            Machine machine(kind);
            EXPECT_EQ(
                describeWrong(machine.check(summed, defaultConfigs(summed, machine.target())).comparisons),
                "");
        }
    }
}

// PyTorch issue 95022: a kernel's name listed ops that it never ran.
TEST(Rewrite, ANodeForSeveralKeepsAllTheirOriginsAndTheSourceLine) {
    const std::vector<std::string> linear{"# File: model.py:7 in forward, code: y = a @ b",
                                          "mm = aten.mm.default(a, b)", "add = aten.add.Tensor(c, mm)",
                                          "return (add,)"};
    const Compilation compilation =
        compile(graphOf(R"(a: "f32[8, 4]", b: "f32[4, 6]", c: "f32[6]")", linear), {});
    ASSERT_THAT(callNames(compilation.plan), ElementsAre("aten.addmm.default"));
    EXPECT_THAT(compilation.plan.calls[0].nodes, ElementsAre("mm", "add"));
    const Node& made = compilation.program->graph.nodes.back();
    EXPECT_EQ(made.source.value_or(SourceLine()).line, 7);
    EXPECT_EQ(made.origins.at(0).target, "aten.mm.default");
    EXPECT_EQ(made.origins.at(1).target, "aten.add.Tensor");
    Machine machine(MachineKind::Cpu);
    EXPECT_EQ(describeWrong(machine.check(compilation, {}).comparisons), "");

    EXPECT_THAT(
        decisionBy(planOf(R"(a: "bf16[8, 4]", b: "bf16[4, 6]", c: "bf16[6]")", linear), "add_mm").reason,
        HasSubstr("skip a rounding"));
    EXPECT_EQ(planOf(R"(a: "f32[8, 4]", b: "f32[4, 6]", c: "f32[6]")", linear, {.split = {{"mm", "add"}}})
                  .calls.size(),
              2U);
}

TEST(Rewrite, ACatThatUndoesASplitIsACopy) {
    const auto planFor = [](const std::string& pieces) {
        return planOf(R"(x: "f32[4, 8]")",
                      {"split = aten.split.Tensor(x, 4, 1)", "p = split[0]", "q = split[1]",
                       "cat = aten.cat.default(" + pieces + ")", "return (cat,)"});
    };
    const Plan plan = planFor("[p, q], 1");
    EXPECT_THAT(callNames(plan), ElementsAre("fused_cat_split_0"));
    EXPECT_THAT(plan.calls[0].ops, ElementsAre("aten.clone.default"));
    EXPECT_THAT(planFor("[q, p], 1").calls[0].ops, Contains("aten.cat.default"));
    EXPECT_THAT(planFor("[p, q], 0").calls[0].ops, Contains("aten.cat.default"));
}

TEST(Rewrite, AKernelOfViewsAloneStillHasAnOpInItsName) {
    EXPECT_THAT(callNames(planOf(R"(x: "f32[4, 8]")", {"t = aten.t.default(x)",
                                                       "r = aten.reshape.default(t, [32])", "return (r,)"})),
                ElementsAre("fused_t_reshape_0"));
}

} // namespace
} // namespace fusebench::testing
