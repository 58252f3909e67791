// A matmul with its epilogue. resources/kernels/matmul.cuh multiplies a tile, and the epilogue then runs over
// that tile as a pointwise kernel would.
#include "core/compiler/codegen/cuda_expressions.h"
#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/cuda_pass.h"
#include "core/support/containers.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <numeric>

namespace fusebench {
namespace {

constexpr int64_t patch = 16;
constexpr int64_t padding = 8;

/// Its loads of a and b.
struct Factors {
    ExprId sum = 0;
    std::array<const Expr*, 2> loads{};

    explicit Factors(const LoopNest& nest) {
        const auto& all = nest.expressions();
        const auto reduction = std::ranges::find(all, Expr::Kind::Reduce, &Expr::kind);
        sum = static_cast<ExprId>(std::ranges::find(all, Expr::Kind::Result, &Expr::kind) - all.begin());
        for (const int side : {0, 1}) {
            const ExprId widened = nest[reduction->operands[0]].operands[side];
            loads.at(side) = &nest[nest[widened].operands[0]];
        }
    }

    bool liesAlongSum(int side) const { return loads.at(side)->index.coefficient(sumAxis) == 1; }
};

/// The stages that the sum fills, and then the tile's sums in their place.
int64_t sharedBytes(int64_t length, const Config& config) {
    const int64_t stages = std::min(config["num_stages"], ceilDivide(length, config["BLOCK_K"]));
    return std::max(2 * (config["BLOCK_M"] + config["BLOCK_N"]) * config["BLOCK_K"] * stages,
                    4 * config["BLOCK_M"] * (config["BLOCK_N"] + padding));
}

/// The work after the sum, as if it were a pointwise kernel over the result.
KernelSpec epilogueOf(const KernelSpec& kernel) {
    KernelSpec epilogue = kernel;
    epilogue.shape.reducedAxes.clear();
    epilogue.shape.laneAxis = columnAxis;
    epilogue.strategy = {KernelKind::Pointwise,
                         static_cast<int>(std::gcd<int64_t>(kernel.nest.axes[columnAxis], 8))};
    return epilogue;
}

class TemplateWriter {
public:
    TemplateWriter(const KernelSpec& kernel, const Config& config)
        : kernel_(epilogueOf(kernel)), axes_(kernel.nest.axes), config_(config), factors_(kernel.nest),
          expressions_(kernel_, code_), tilesDown_(ceilDivide(axes_[rowAxis], config["BLOCK_M"])),
          tilesAcross_(ceilDivide(axes_[columnAxis], config["BLOCK_N"])) {}

    Routine run() {
        const int threads = 32 * static_cast<int>(config_["num_warps"]);
        code_.line("// {}: a matmul of {} x {} by {} x {}, and its epilogue.", kernel_.name, axes_[rowAxis],
                   axes_[sumAxis], axes_[sumAxis], axes_[columnAxis]);
        code_.line("using Index = {};", kernel_.signature.indexType());
        code_.line("constexpr int BLOCK_M = {}, BLOCK_N = {}, BLOCK_K = {}, STAGES = {};", config_["BLOCK_M"],
                   config_["BLOCK_N"], config_["BLOCK_K"], config_["num_stages"]);
        code_.line("constexpr int THREADS = {}, LANES = {};", threads, kernel_.strategy.lanes);
        code_.line(
            "constexpr int ROUNDS = BLOCK_M * BLOCK_N / (THREADS * LANES), STEPS = ROUNDS < 4 ? ROUNDS : 4;");
        declareFactor(0, "A", rowAxis, "BLOCK_M");
        declareFactor(1, "B", columnAxis, "BLOCK_N");
        code_.blank();
        openFunction(code_, "FB_KERNEL void __launch_bounds__(THREADS)", kernel_.name,
                     expressions_.parameterList());
        findTile();
        code_.line("const float* const SUMS = fb::multiplyTile<A, B, {}, BLOCK_K, STAGES, THREADS>({}, {}, "
                   "FIRST_ROW, FIRST_COLUMN);",
                   axes_[sumAxis], matrix(0), matrix(1));
        code_.blank();
        writeEpilogue();
        code_.close();
        Launch launch{0,
                      kernel_.name,
                      {axes_[batchAxis] * tilesDown_ * tilesAcross_, 1, 1},
                      threads,
                      pointersTo(kernel_.signature.buffers())};
        launch.sharedBytes = static_cast<int>(sharedBytes(axes_[sumAxis], config_));
        return {{fmt::format("{}{}\n{}", cudaPrelude(), resource("kernels/matmul.cuh"), code_.text())},
                {},
                {launch}};
    }

private:
    void declareFactor(int side, const char* name, int axis, const char* block) {
        const Expr& load = *factors_.loads.at(side);
        const bool alongSum = factors_.liesAlongSum(side);
        code_.line("using {} = fb::Factor<{}, {}, {}, BLOCK_K, {}, {}>;", name, memoryType(load.dtype),
                   axes_[axis], block, alongSum, load.index.coefficient(alongSum ? axis : sumAxis));
    }

    std::string matrix(int side) {
        const Expr& load = *factors_.loads.at(side);
        const Index start =
            kernel_.nest.axis(batchAxis) * load.index.coefficient(batchAxis) + load.index.constant();
        return fmt::format("&{}[{}]", expressions_.pointer(load.value), expressions_.index(start));
    }

    /// Blocks that run together cover a band of a few tiles' rows, so that both operands stay in the L2
    /// cache.
    void findTile() {
        const int64_t band = std::min<int64_t>(tilesDown_, 8);
        code_.line("const Index i{} = blockIdx.x / {};", batchAxis, tilesDown_ * tilesAcross_);
        code_.line("const int tile = blockIdx.x % {} % {}, first = blockIdx.x % {} / {} * {};",
                   tilesDown_ * tilesAcross_, band * tilesAcross_, tilesDown_ * tilesAcross_,
                   band * tilesAcross_, band);
        code_.line("const int tiles = fb::minimum({} - first, {});", tilesDown_, band);
        code_.line("const Index FIRST_ROW = Index(first + tile % tiles) * BLOCK_M, FIRST_COLUMN = Index(tile "
                   "/ tiles) * BLOCK_N;");
    }

    void writeEpilogue() {
        std::vector<std::string> bounds;
        for (const auto& [axis, block] : {std::pair(rowAxis, "BLOCK_M"), std::pair(columnAxis, "BLOCK_N")}) {
            bounds.insert(bounds.end(), axes_[axis] % config_[block] == 0 ? 0 : 1,
                          fmt::format("i{} < {}", axis, axes_[axis]));
        }
        expressions_.provide(factors_.sum, "SUM[lane]");
        Pass pass{.stores = kernel_.nest.stores};
        addNeeded(kernel_.nest, [](ExprId) { return false; }, pass, factors_.sum);
        code_.line("#pragma unroll 1");
        code_.open("for (int chunk = 0; chunk < ROUNDS; chunk += STEPS)");
        PassWriter(kernel_, code_, expressions_, [&] {
            code_.line("const unsigned x = ((chunk + step) * THREADS + threadIdx.x) * LANES;");
            code_.line("const Index i{} = FIRST_ROW + x / BLOCK_N, i{} = FIRST_COLUMN + x % BLOCK_N;",
                       rowAxis, columnAxis);
            code_.line("fb::Packed<float, LANES> SUM;");
            code_.line("SUM.load(&SUMS[x / BLOCK_N * (BLOCK_N + 8) + x % BLOCK_N]);");
            return join(bounds, " && ");
        }).write(pass);
        code_.close();
    }

    KernelSpec kernel_;
    const Sizes& axes_;
    const Config& config_;
    Factors factors_;
    CodeWriter code_;
    CudaExpressions expressions_;
    int64_t tilesDown_;
    int64_t tilesAcross_;
};

} // namespace

TuningSpace cudaTemplateSpace(const KernelSpec& kernel) {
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

Routine generateCudaTemplate(const KernelSpec& kernel, const Config& config) {
    return TemplateWriter(kernel, config).run();
}

} // namespace fusebench
