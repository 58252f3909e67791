// A matmul of few rows with its epilogue, as in decoding. resources/kernels/few_rows_matmul.cuh says how it
// works.
#include "core/compiler/codegen/cuda_geometry.h"
#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/template_writer.h"
#include "core/support/containers.h"
#include "core/support/resources.h"

namespace fusebench {
namespace {

/// Of k, in one load of a warp.
constexpr int64_t stepLength = 32;

int64_t blocksOf(const Sizes& axes, int64_t columns) {
    return axes[batchAxis] * ceilDivide(axes[columnAxis], columns);
}

class FewRowsWriter : TemplateWriter {
public:
    FewRowsWriter(const KernelSpec& given, const Config& chosen)
        : TemplateWriter(given, chosen, chosen["num_warps"]) {}

    Routine run() {
        const int64_t threads = warpThreads * config["num_warps"];
        const int64_t tilesAcross = ceilDivide(axes[columnAxis], config["BLOCK_N"]);
        writeHead(threads, config["BLOCK_K"], 4);
        code.blank();
        openFunction(code, "FB_KERNEL void __launch_bounds__(THREADS)", kernel.name, parameters);
        code.line("const Index BATCH = blockIdx.x / {0}, FIRST_ROW = 0, FIRST_COLUMN = Index(blockIdx.x % "
                  "{0}) * BLOCK_N;",
                  tilesAcross);
        prefetchWeights();
        awaitEarlierLaunch();
        code.line("const float* const SUMS = fb::multiplyFewRows<A, B, {}, BLOCK_K, THREADS>({}, {}, "
                  "FIRST_COLUMN);",
                  axes[sumAxis], matrix(0), matrix(1));
        writeEpilogueOfTile();
        code.close();
        Launch& launch = addLaunch(kernel.name, {blocksOf(axes, config["BLOCK_N"]), 1, 1}, threads);
        launch.sharedBytes = static_cast<int>(config["num_warps"] * bytesOfSums(config));
        return finish(
            fmt::format("{}\n{}\n", resource("kernels/matmul.cuh"), resource("kernels/few_rows_matmul.cuh")));
    }

private:
    void prefetchWeights() {
        constexpr int64_t pieceBytes = 256;
        const int64_t share = mostPrefetchedBytes / (axes[batchAxis] * axes[columnAxis]);
        const int64_t bytes = std::min(share / pieceBytes * pieceBytes, 2 * axes[sumAxis]);
        if (kernel.signature.overlapsEarlier && bytes > 0) {
            code.line("fb::prefetchColumns<B, THREADS>({}, FIRST_COLUMN, {});", matrix(1), bytes);
        }
    }
};

} // namespace

TuningSpace fewRowsTemplateSpace(const KernelSpec& kernel) {
    const Sizes& axes = kernel.nest.axes;
    TuningSpace result;
    result.space.fields = {{"BLOCK_M", Field::Scale::PowerOfTwo, fewRows, fewRows},
                           {"BLOCK_N", Field::Scale::PowerOfTwo, 16, 64},
                           {"BLOCK_K", Field::Scale::PowerOfTwo, stepLength, 8 * stepLength},
                           {"num_warps", Field::Scale::PowerOfTwo, 1, 32}};
    result.space.rule = [length = axes[sumAxis]](const Config& config) {
        const int64_t loadedRegisters = (config["BLOCK_N"] + fewRows) * config["BLOCK_K"] / 64;
        const int64_t registers = loadedRegisters + config["BLOCK_N"] / 2 + 24;
        const bool everyWarpWorks = (config["num_warps"] - 1) * config["BLOCK_K"] < length;
        return everyWarpWorks && registers <= 192 &&
               registers * warpThreads * config["num_warps"] <= registersPerMultiprocessor;
    };
    const auto config = [&](int64_t columns, int64_t length, int64_t warps) {
        while ((warps - 1) * length >= axes[sumAxis]) {
            warps /= 2;
        }
        return Config{{"BLOCK_M", fewRows}, {"BLOCK_N", columns}, {"BLOCK_K", length}, {"num_warps", warps}};
    };
    // Few blocks need many warps each, to keep enough bytes in flight.
    result.start = config(16, 128, blocksOf(axes, 16) > 256 ? 4 : 16);
    result.others = {config(16, 64, 8), config(32, 64, 8)};
    std::erase(result.others, result.start);
    return result;
}

Routine generateFewRowsTemplate(const KernelSpec& kernel, const Config& config) {
    return FewRowsWriter(kernel, config).run();
}

} // namespace fusebench
