// A matmul with its epilogue, for any GPU. resources/kernels/matmul.cuh multiplies a tile, and the same warps
// then run the epilogue over it.
#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/template_writer.h"
#include "core/support/containers.h"
#include "core/support/resources.h"

namespace fusebench {
namespace {

constexpr int64_t patch = 16;

/// The stages that the sum fills, and then the tile's sums in their place.
int64_t sharedBytes(int64_t length, const Config& config) {
    const int64_t stages = std::min(config["num_stages"], ceilDivide(length, config["BLOCK_K"]));
    return std::max(2 * (config["BLOCK_M"] + config["BLOCK_N"]) * config["BLOCK_K"] * stages,
                    bytesOfSums(config));
}

class PortableWriter : TemplateWriter {
public:
    PortableWriter(const KernelSpec& given, const Config& chosen)
        : TemplateWriter(given, chosen, chosen["num_warps"]),
          tilesDown_(ceilDivide(axes[rowAxis], config["BLOCK_M"])),
          tilesAcross_(ceilDivide(axes[columnAxis], config["BLOCK_N"])) {}

    Routine run() {
        const int64_t threads = 32 * config["num_warps"];
        writeHead(threads, config["BLOCK_K"], 4);
        code.blank();
        openFunction(code, "FB_KERNEL void __launch_bounds__(THREADS)", kernel.name, parameters);
        awaitEarlierLaunch();
        findTile();
        code.line("const float* const SUMS = fb::multiplyTile<A, B, {}, BLOCK_K, {}, THREADS>({}, {}, "
                  "FIRST_ROW, FIRST_COLUMN);",
                  axes[sumAxis], config["num_stages"], matrix(0), matrix(1));
        writeEpilogueOfTile();
        code.close();
        Launch& launch = addLaunch(kernel.name, {axes[batchAxis] * tilesDown_ * tilesAcross_, 1, 1}, threads);
        launch.sharedBytes = static_cast<int>(sharedBytes(axes[sumAxis], config));
        return finish(fmt::format("{}\n", resource("kernels/matmul.cuh")));
    }

private:
    /// Blocks that run together cover a band of a few tiles' rows, so that both operands stay in the L2
    /// cache.
    void findTile() {
        const int64_t band = std::min<int64_t>(tilesDown_, 8);
        code.line("const Index BATCH = blockIdx.x / {};", tilesDown_ * tilesAcross_);
        code.line("const int tile = blockIdx.x % {} % {}, first = blockIdx.x % {} / {} * {};",
                  tilesDown_ * tilesAcross_, band * tilesAcross_, tilesDown_ * tilesAcross_,
                  band * tilesAcross_, band);
        code.line("const int tiles = fb::minimum({} - first, {});", tilesDown_, band);
        code.line("const Index FIRST_ROW = Index(first + tile % tiles) * BLOCK_M, FIRST_COLUMN = Index(tile "
                  "/ tiles) * BLOCK_N;");
    }

    int64_t tilesDown_;
    int64_t tilesAcross_;
};

} // namespace

TuningSpace portableTemplateSpace(const KernelSpec& kernel) {
    const Sizes& axes = kernel.nest.axes;
    const auto block = [&](const char* name, int axis, int64_t most) {
        return Field{name, Field::Scale::PowerOfTwo, patch,
                     std::clamp(nextPowerOfTwo(axes[axis]), patch, most)};
    };
    TuningSpace result;
    const auto& fields = result.space.fields = {block("BLOCK_M", rowAxis, 256),
                                                block("BLOCK_N", columnAxis, 256),
                                                block("BLOCK_K", sumAxis, 128),
                                                {"num_warps", Field::Scale::PowerOfTwo, 1, 16},
                                                {"num_stages", Field::Scale::Stepped, 2, 5}};
    result.space.rule = [length = axes[sumAxis]](const Config& config) {
        // Hopper's limit. A smaller GPU refuses the launch, which is one failed trial.
        constexpr int64_t mostSharedBytes = int64_t{227} << 10;
        const int64_t sumsPerThread = config["BLOCK_M"] * config["BLOCK_N"] / (32 * config["num_warps"]);
        return sumsPerThread >= patch * patch / 32 && sumsPerThread <= 128 &&
               sharedBytes(length, config) <= mostSharedBytes;
    };
    const auto config = [&](int64_t m, int64_t n, int64_t k, int64_t warps, int64_t stages) {
        m = std::min(m, fields[0].maximum);
        n = std::min(n, fields[1].maximum);
        return Config{{"BLOCK_M", m},
                      {"BLOCK_N", n},
                      {"BLOCK_K", std::min(k, fields[2].maximum)},
                      {"num_warps", std::min(warps, m * n / patch / patch)},
                      {"num_stages", stages}};
    };
    // A large tile loads least, if there are enough of them to fill a device. Both starts fit 64 KiB.
    const bool isLarge =
        axes[batchAxis] * ceilDivide(axes[rowAxis], 128) * ceilDivide(axes[columnAxis], 64) >= 256;
    result.start = isLarge ? config(64, 128, 64, 4, 2) : config(64, 64, 64, 4, 4);
    result.others = {config(128, 128, 64, 8, 3), config(128, 128, 64, 4, 3), config(128, 256, 64, 8, 4),
                     config(64, 128, 32, 4, 4), config(32, 32, 64, 2, 4)};
    sortUnique(result.others);
    std::erase(result.others, result.start);
    return result;
}

Routine generatePortableTemplate(const KernelSpec& kernel, const Config& config) {
    return PortableWriter(kernel, config).run();
}

} // namespace fusebench
