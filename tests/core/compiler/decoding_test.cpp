// A decoder's layer at a few rows: sums or templates in place of matmuls, whose launches depend on one
// another.
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

/// A norm, a gated pair, a projection with its residual, and a write into a cache.
Compilation layerOf(int rows) {
    const Graph graph = graphOf(
        fmt::format(
            R"(x: "bf16[{0}, 512]", gate: "bf16[1408, 512]", up: "bf16[1408, 512]", down: "bf16[512, 1408]", )"
            R"(cache: "bf16[32, 512]", at: "i64[1]")",
            rows),
        {"wide = prims.convert_element_type.default(x, torch.float32)",
         "square = aten.mul.Tensor(wide, wide)",
         "mean = aten.mean.dim(square, [1], True)",
         "safe = aten.add.Tensor(mean, 1e-06)",
         "scale = aten.rsqrt.default(safe)",
         "scaled = aten.mul.Tensor(wide, scale)",
         "normed = prims.convert_element_type.default(scaled, torch.bfloat16)",
         "g = aten.t.default(gate)",
         "a = aten.mm.default(normed, g)",
         "u = aten.t.default(up)",
         "b = aten.mm.default(normed, u)",
         "open = aten.sigmoid.default(a)",
         "hidden = aten.mul.Tensor(open, b)",
         "d = aten.t.default(down)",
         "projected = aten.mm.default(hidden, d)",
         "y = aten.add.Tensor(x, projected)",
         "first = aten.slice.Tensor(y, 0, 0, 1)",
         "written = aten.index_put.default(cache, [at], first)",
         "copy_ = aten.copy_.default(cache, written)",
         "return (y,)"});
    return compile(graph, with("few_rows=on dependent_launch=on force_template=on tune_library=on"));
}

class Decoding : public ::testing::TestWithParam<MachineKind> {};

TEST_P(Decoding, MatchesTheReferenceWithRandomConfigs) {
    const bool isOnGpu = GetParam() == MachineKind::Gpu;
    if (isOnGpu) {
        SKIP_WITHOUT_GPU();
    }
    Machine machine(GetParam());
    for (const int rows : {1, 3, 7, 16}) {
        const Compilation layer = layerOf(rows);
        ASSERT_EQ(layer.plan.libraryCalls(), 0);
        ASSERT_EQ(std::ranges::count(layer.plan.kernels, "template", &Kernel::kind), rows > 4 ? 3 : 0);
        std::vector<Config> configs = machine.defaultConfigs(layer);
        std::mt19937 random(rows);
        for (int turn = 0; turn < (isOnGpu ? 4 : 1); ++turn) {
            EXPECT_EQ(describeWrong(machine.check(layer, configs).comparisons), "")
                << rows << " rows, turn " << turn;
            for (int kernel = 0; kernel < count(configs); ++kernel) {
                configs[kernel] = randomConfig(tunableKernel(layer, kernel, machine.target()), random);
            }
        }
    }
}

INSTANTIATE_TEST_SUITE_P(On, Decoding, ::testing::Values(MachineKind::Cpu, MachineKind::Gpu),
                         [](const auto& each) { return nameOf(each.param); });

} // namespace
} // namespace fusebench::testing
