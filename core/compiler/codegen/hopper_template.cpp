// A matmul with its epilogue, for Hopper. resources/kernels/hopper_matmul.cuh says how it works.
#include "core/compiler/codegen/cuda_geometry.h"
#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/template_writer.h"
#include "core/support/containers.h"
#include "core/support/resources.h"

namespace fusebench {
namespace {

constexpr int64_t panelSide = 64;
constexpr int64_t panelBytes = 2 * panelSide * panelSide;
constexpr int64_t groupWarps = 4;
/// Of the largest Hopper. A launch gets no more blocks than its GPU has multiprocessors.
constexpr int64_t multiprocessors = 132;

/// How a config shares out a multiprocessor's warps, registers and shared memory.
struct Shares {
    int64_t groups = 0; ///< That multiply.
    int64_t parts = 1;  ///< In which a tile goes to the epilogue.
    int64_t threads = 0;
    int64_t registersAtLaunch = 0;
    int64_t multiplyingRegisters = 0;
    int64_t epilogueRegisters = 0;
    int64_t instructionColumns = 0;
    int64_t stages = 0;
    int64_t sharedBytes = 0;

    /// Unless the fetching warp shares a group with the epilogue's.
    static constexpr int64_t fetchingRegisters = 24;

    /// A fourth stage is worth the registers that hold half a tile, if the epilogue can spare them.
    static Shares of(const Config& config) {
        const Shares whole(config, 1);
        const Shares halved(config, 2);
        const bool gainsStage =
            whole.stages < 4 && halved.stages >= 4 && config["BLOCK_N"] % (2 * panelSide) == 0;
        return gainsStage && halved.fit() ? halved : whole;
    }

    bool fit() const { return epilogueRegisters >= 64 && stages >= 3; }

private:
    Shares(const Config& config, int64_t partsOfTile)
        : groups(config["BLOCK_M"] / panelSide), parts(partsOfTile) {
        shareRegisters(config["BLOCK_N"], config["epilogue_warps"]);
        shareMemory(config["BLOCK_N"] / panelSide);
    }

    void shareRegisters(int64_t columns, int64_t epilogueWarps) {
        const auto roundedDown = [](int64_t registers) { return std::min<int64_t>(registers, 248) / 8 * 8; };
        const int64_t allGroups = groups + ceilDivide(epilogueWarps + 1, groupWarps);
        threads = allGroups * groupWarps * warpThreads;
        registersAtLaunch = roundedDown(registersPerMultiprocessor / threads);
        const int64_t held = parts > 1 ? columns / 8 : 0;
        multiplyingRegisters = columns / 2 + held + 32;
        const int64_t left = allGroups * registersAtLaunch - groups * multiplyingRegisters -
                             (epilogueWarps % groupWarps == 0 ? fetchingRegisters : 0);
        epilogueRegisters = roundedDown(left / ceilDivide(epilogueWarps, groupWarps));
        // ptxas takes an instruction only if it would fit the registers at launch.
        instructionColumns = columns;
        while (instructionColumns / 2 + 26 > registersAtLaunch) {
            instructionColumns = instructionColumns > 128 ? 128 : panelSide;
        }
    }

    void shareMemory(int64_t panels) {
        constexpr int64_t mostBytes = int64_t{227} << 10;
        constexpr int64_t barrierBytes = 256;
        const int64_t fixedBytes = groups * panels * panelBytes / parts + barrierBytes;
        const int64_t stageBytes = (groups + panels) * panelBytes;
        stages = std::min<int64_t>((mostBytes - fixedBytes) / stageBytes, 8);
        sharedBytes = fixedBytes + stages * stageBytes;
    }
};

int64_t tilesOf(const Sizes& axes, const Config& config) {
    const int64_t cluster = config["CLUSTER"];
    return axes[batchAxis] * ceilDivide(axes[rowAxis], cluster * config["BLOCK_M"]) * cluster *
           ceilDivide(axes[columnAxis], config["BLOCK_N"]);
}

/// In no unit. A small tile loads more for each product, and the last tile's epilogue has nothing to hide
/// behind.
double roughTime(const Sizes& axes, const Config& config) {
    const auto rows = static_cast<double>(config["BLOCK_M"]);
    const auto columns = static_cast<double>(config["BLOCK_N"]);
    const double fewStages = Shares::of(config).stages < 4 ? 1.05 : 1;
    const double tile =
        fewStages * (rows * columns + 24 * (rows + columns)) * static_cast<double>(axes[sumAxis]);
    return static_cast<double>(ceilDivide(tilesOf(axes, config), multiprocessors)) * tile +
           400 * rows * columns;
}

class HopperWriter : TemplateWriter {
public:
    HopperWriter(const KernelSpec& given, const Config& chosen)
        : TemplateWriter(given, chosen, chosen["epilogue_warps"]), shares_(Shares::of(chosen)) {}

    Routine run() {
        writeHead(shares_.threads, panelSide, shares_.epilogueRegisters >= 96 ? 4 : 2);
        writeShape();
        code.blank();
        std::vector<std::string> withMaps = parameters;
        append(withMaps, std::vector<std::string>{"const __grid_constant__ fb::TensorMap MAP_A",
                                                  "const __grid_constant__ fb::TensorMap MAP_B"});
        openFunction(code,
                     fmt::format("FB_KERNEL void {}FB_LAUNCH_BOUNDS(THREADS, 1)",
                                 config["CLUSTER"] > 1 ? "FB_CLUSTER(Shape::cluster) " : ""),
                     kernel.name, withMaps);
        code.open("const auto prefetch = [&](const auto& PATCH)");
        writePrefetch(product.rounded.value());
        code.close(";");
        code.open("const auto epilogue = [&](const auto& PATCH)");
        writeEpilogue(product.rounded.value());
        code.close(";");
        code.line("Matmul::prepare(MAP_A, MAP_B);");
        if (kernel.signature.overlapsEarlier) {
            code.line("fb::awaitEarlierLaunch();");
        }
        code.line("Matmul::run(MAP_A, MAP_B, {}, prefetch, epilogue);",
                  product.bias == nullptr ? "nullptr"
                                          : fmt::format("&{}[{}]", expressions.pointer(product.bias->value),
                                                        product.bias->index.constant()));
        code.close();

        Launch& launch = addLaunch(kernel.name, {tilesOf(axes, config), 1, 1}, shares_.threads);
        launch.arguments.emplace_back(mapOf(0, panelSide));
        launch.arguments.emplace_back(mapOf(1, panelSide / config["CLUSTER"]));
        launch.sharedBytes = static_cast<int>(shares_.sharedBytes);
        launch.isPersistent = true;
        return finish(
            fmt::format("{}\n{}\n", resource("kernels/matmul.cuh"), resource("kernels/hopper_matmul.cuh")));
    }

private:
    int64_t batchStride(int side) const { return product.factors.at(side)->index.coefficient(batchAxis); }

    void writeShape() {
        code.open("struct Shape");
        code.line("static constexpr int batches = {}, rows = {}, columns = {}, length = {};", axes[batchAxis],
                  axes[rowAxis], axes[columnAxis], axes[sumAxis]);
        code.line("static constexpr bool isABatched = {}, isBBatched = {}, hasBias = {};",
                  batchStride(0) != 0, batchStride(1) != 0, product.bias != nullptr);
        code.line(
            "static constexpr int stages = {}, parts = {}, cluster = {}, epilogueWarps = {}, patchRows = "
            "PATCH_ROWS, instructionColumns = {};",
            shares_.stages, shares_.parts, config["CLUSTER"], config["epilogue_warps"],
            shares_.instructionColumns);
        code.line("static constexpr int registersAtLaunch = {}, multiplyingRegisters = {}, epilogueRegisters "
                  "= {}, fetchingRegisters = {};",
                  shares_.registersAtLaunch, shares_.multiplyingRegisters, shares_.epilogueRegisters,
                  Shares::fetchingRegisters);
        code.close(";");
        code.line("using Matmul = fb::HopperMatmul<{}, A, B, Shape>;", memoryType(product.factors[0]->dtype));
    }

    TensorMap mapOf(int side, int64_t boxLines) const {
        const Expr& load = *product.factors.at(side);
        const int64_t own = axes[side == 0 ? rowAxis : columnAxis];
        const int64_t length = product.liesAlongSum(side) ? axes[sumAxis] : own;
        const int64_t lines = product.liesAlongSum(side) ? own : axes[sumAxis];
        const int64_t lineBytes = 2 * product.lineStride(side);
        const bool isBatched = batchStride(side) != 0;
        return {.base = {kernel.signature.positionOf(load.value), 2 * load.index.constant()},
                .elementBytes = 2,
                .sizes = {length, lines, isBatched ? axes[batchAxis] : 1},
                .strideBytes = {lineBytes, isBatched ? 2 * batchStride(side) : lines * lineBytes},
                .tile = {panelSide, boxLines, 1},
                .swizzleBytes = 2 * panelSide};
    }

    Shares shares_;
};

} // namespace

bool suitsHopperTemplate(const KernelSpec& kernel) {
    const Sizes& axes = kernel.nest.axes;
    const Product product(kernel.nest);
    const auto isMappable = [&](int side) {
        return product.lineStride(side) > 0 && product.factors.at(side)->index.coefficient(batchAxis) >= 0;
    };
    // Coordinates and the count of tiles have 32 bits.
    const bool isWithinRange =
        std::ranges::max(axes) < 1 << 30 && fusebench::product(axes) / axes[sumAxis] < int64_t{1} << 40;
    return product.rounded && isMappable(0) && isMappable(1) && isWithinRange && axes[columnAxis] % 8 == 0 &&
           std::min({axes[rowAxis], axes[columnAxis], axes[sumAxis]}) >= 2 * panelSide;
}

TuningSpace hopperTemplateSpace(const KernelSpec& kernel) {
    const Sizes& axes = kernel.nest.axes;
    TuningSpace result;
    result.space.fields = {{"BLOCK_M", Field::Scale::Stepped, panelSide, 3 * panelSide, 1, panelSide},
                           {"BLOCK_N", Field::Scale::Stepped, panelSide, 4 * panelSide, 1, panelSide},
                           {"CLUSTER", Field::Scale::PowerOfTwo, 1, 2},
                           {"epilogue_warps", Field::Scale::Categorical, 3, 12}};
    result.space.rule = [](const Config& config) {
        return (config["epilogue_warps"] + 1) % groupWarps <= 1 && Shares::of(config).fit();
    };
    // Loads and sums need more warps to hide their waits.
    const bool isPlain = kernel.shape.crosswise.empty() && kernel.signature.parameters.size() <= 5;
    for (const auto& [rows, columns] : {std::pair(128, 192), {128, 256}, {128, 128}, {128, 64}, {64, 64}}) {
        const Config config{
            {"BLOCK_M", rows}, {"BLOCK_N", columns}, {"CLUSTER", 2}, {"epilogue_warps", isPlain ? 4 : 8}};
        result.others.push_back(result.space.allows(config) ? config : config.with("epilogue_warps", 7));
    }
    result.start =
        std::ranges::min(result.others, {}, [&](const Config& config) { return roughTime(axes, config); });
    std::erase(result.others, result.start);
    return result;
}

Routine generateHopperTemplate(const KernelSpec& kernel, const Config& config) {
    return HopperWriter(kernel, config).run();
}

} // namespace fusebench
