// The tunable fields of CUDA kernels, and where a search starts. The names are Inductor's.
#include "core/compiler/codegen/cuda_geometry.h"
#include "core/compiler/codegen/cuda_kinds.h"
#include "core/compiler/codegen/library_matmul.h"
#include "core/support/containers.h"

#include <bit>

namespace fusebench {
namespace {

constexpr int64_t warp = warpThreads;
constexpr int64_t maxThreads = 1024;

Field powerOfTwo(const char* name, int64_t minimum, int64_t maximum) {
    return {name, Field::Scale::PowerOfTwo, minimum, std::max(minimum, maximum)};
}

/// How many accesses to each tensor a thread can have in flight, and keep registers to work with.
int64_t stepsThatFit(const KernelSpec& kernel) {
    constexpr int64_t bytesForLoads = 256;
    int64_t bytesInStep = 0;
    for (const Access& access : accessesOf(*kernel.program, kernel.nest)) {
        const bool isStreamed = !access.isStore && access.bytes >= kernel.shape.elements() / 8;
        bytesInStep += isStreamed ? std::max(kernel.strategy.lanes * elementBytes(access.dtype), 4) : 0;
    }
    return static_cast<int64_t>(
        std::bit_floor<uint64_t>(std::max<int64_t>(bytesForLoads / std::max<int64_t>(bytesInStep, 1), 1)));
}

TuningSpace pointwiseSpace(const KernelSpec& kernel) {
    const int64_t lanes = kernel.strategy.lanes;
    const Field block = powerOfTwo("XBLOCK", warp * lanes,
                                   std::min<int64_t>(nextPowerOfTwo(kernel.shape.elements()), 1 << 15));
    const auto config = [&](int64_t threads, int64_t steps) {
        const int64_t elements = std::min(threads * lanes * steps, block.maximum);
        return Config{{"XBLOCK", elements}, {"num_warps", std::min(threads, elements / lanes) / warp}};
    };
    // Small tensors need all the blocks that they can get; large ones, several loads in flight.
    const int64_t steps = kernel.shape.elements() < 1 << 21
                              ? 1
                              : std::min(std::max<int64_t>(2, 4 / lanes), stepsThatFit(kernel));
    return {{{block, powerOfTwo("num_warps", 1, maxThreads / warp)}, {}},
            config(128, steps),
            {config(128, 1), config(256, 2), config(256, 4), config(512, 1)}};
}

TuningSpace tiledSpace(const KernelSpec& kernel) {
    const int64_t lanes = kernel.strategy.lanes;
    const int64_t tileLanes = kernel.strategy.tileLanes;
    const auto config = [&](int64_t across, int64_t down) {
        return Config{{"XBLOCK", across * lanes}, {"YBLOCK", down * tileLanes}};
    };
    return {{{powerOfTwo("XBLOCK", lanes, 1024), powerOfTwo("YBLOCK", tileLanes, 1024)}, {}},
            config(8, 16),
            {config(16, 16), config(4, 32), config(32, 8), config(8, 4)}};
}

Field switchField(const char* name) {
    return {name, Field::Scale::Categorical, 0, 1};
}

/// The spaces of the kernels that reduce rows or columns.
class RowSpace {
public:
    RowSpace(const KernelSpec& kernel, const Target& target, bool isPart)
        : kernel_(kernel), shape_(kernel.shape), kind_(kernel.strategy.kind),
          heldBytes_(heldBytesPerRow(kernel.nest, shape_, kernel.strategy.lanes)),
          mostXThreads_(std::min(nextPowerOfTwo(shape_.rows) / xLanes(kernel), maxThreads)),
          longestChunk_(std::clamp<int64_t>(nextPowerOfTwo(shape_.length), warp * rLanes(kernel), 1 << 16)),
          canHoldOrLoop_(
              !kernel.strategy.hasSecondLaunch() && heldBytes_ > 0 &&
              (kind_ == KernelKind::Persistent || heldBytes_ <= mostClusterBlocks * bytesForOneBlock)),
          isPart_(isPart),
          canCluster_(target.hasClusters() && !isPart && !kernel.strategy.hasSecondLaunch() &&
                      !shape_.reducesColumns() && !shape_.scans && shape_.length >= 4096) {}

    TuningSpace run() const {
        TuningSpace result;
        auto& fields = result.space.fields;
        const auto addIf = [&](bool applies, const Field& field) {
            fields.insert(fields.end(), applies ? 1 : 0, field);
        };
        fields.push_back(powerOfTwo("XBLOCK", xLanes(kernel_), mostXThreads_ * xLanes(kernel_)));
        addIf(canHoldOrLoop_ || !kernel_.strategy.holdsRows(),
              powerOfTwo("R0_BLOCK", rLanes(kernel_), longestChunk_));
        addIf(kind_ == KernelKind::Split, powerOfTwo("RSPLIT", 1, 1 << 14));
        addIf(kind_ == KernelKind::Mixed, powerOfTwo("XSTEPS", 1, nextPowerOfTwo(shape_.rows)));
        addIf(canCluster_, powerOfTwo("CLUSTER", 1, mostClusterBlocks));
        fields.push_back(powerOfTwo("num_warps", 1, maxThreads / warp));
        addIf(canHoldOrLoop_, switchField("persistent"));
        addIf(!isPart_, powerOfTwo("maxnreg", 32, uncappedRegisters));

        const std::vector<Config> configs = startingConfigs();
        for (const Config& full : configs) {
            Config& config = &full == configs.data() ? result.start : result.others.emplace_back();
            for (const Field& field : fields) {
                config = config.with(field.name, full[field.name]);
            }
        }
        return result;
    }

private:
    static constexpr int64_t mostClusterBlocks = 8;
    /// Two blocks of this size fit a multiprocessor, so that one loads while the other computes.
    static constexpr int64_t bytesForOneBlock = 64 << 10;

    /// The first is the start.
    std::vector<Config> startingConfigs() const {
        const bool holds = kernel_.strategy.holdsRows() &&
                           (canCluster_ || heldBytes_ < 2 * bytesForOneBlock || kind_ == KernelKind::Mixed);
        const int64_t blocks = holds ? blocksToHold() : blocksToLoop();
        std::vector configs{layOut(holds, startingThreads(holds), startingSteps(holds, blocks), blocks)};
        for (const auto& [threads, accesses] :
             {std::pair(128, 1), {256, 2}, {256, 4}, {512, 4}, {128, 8}, {1024, 2}}) {
            configs.push_back(layOut(holds, threads, accesses, blocks));
        }
        if (canHoldOrLoop_) {
            configs.push_back(layOut(!holds, 256, holds ? 4 : 8, holds ? blocksToLoop() : blocksToHold()));
        }
        // A block that fills a multiprocessor leaves memory idle while it computes. So a long row starts on
        // half the threads, with a cap that lets a second block in, if the row leaves registers to work with.
        if (holds && geometryOf(kernel_, configs[0]).rThreads == maxThreads) {
            const auto twoBlocksOf = [&](int64_t threads) {
                return configs[0]
                    .with("num_warps", threads / warp)
                    .with("maxnreg", registersPerMultiprocessor / 2 / threads);
            };
            constexpr int64_t workingRegisters = 12;
            const bool fits =
                heldBytes_ / blocks / 4 + workingRegisters * maxThreads / 2 <= registersPerMultiprocessor / 2;
            const Config halved = fits || kind_ != KernelKind::Mixed
                                      ? twoBlocksOf(maxThreads / 2)
                                      : twoBlocksOf(maxThreads / 2).with("maxnreg", uncappedRegisters);
            configs.push_back(twoBlocksOf(maxThreads / 4));
            configs.insert(fits || kind_ == KernelKind::Mixed ? configs.begin() : configs.end(), halved);
        }
        return configs;
    }

    /// A few rows have only their own threads to hide the memory's latency.
    bool hasFewRows() const {
        return kind_ == KernelKind::Looped && !shape_.reducesColumns() && shape_.rows <= 16;
    }

    int64_t startingThreads(bool holds) const {
        const bool isSmall =
            kind_ == KernelKind::Split || (holds && !shape_.reducesColumns() && kind_ != KernelKind::Mixed);
        return isSmall ? 128 : (hasFewRows() ? maxThreads : 256);
    }

    int64_t startingSteps(bool holds, int64_t blocks) const {
        if (kind_ == KernelKind::Mixed || hasFewRows()) {
            return hasFewRows() ? 2 : std::max(1, 8 / kernel_.strategy.lanes);
        }
        const int64_t wanted =
            kernel_.strategy.lanes == 1 || kind_ == KernelKind::Split || (blocks > 1 && holds) ? 8 : 4;
        return holds ? wanted : std::min(wanted, stepsThatFit(kernel_));
    }

    int64_t blocksToHold() const {
        const int64_t forRegisters =
            heldBytes_ <= bytesForOneBlock ? 1 : nextPowerOfTwo(ceilDivide(2 * heldBytes_, bytesForOneBlock));
        return canCluster_ ? std::clamp(forRegisters, blocksToLoop(), mostClusterBlocks) : 1;
    }

    /// A few long rows would leave most multiprocessors idle. Blocks that exchange nothing share a row for
    /// free.
    int64_t blocksToLoop() const {
        const bool exchanges = std::ranges::any_of(passesOf(kernel_.nest, shape_), [&](const Pass& pass) {
            return !pass.reductions.empty() && !oneHotTest(kernel_.nest, pass);
        });
        const int64_t wanted =
            nextPowerOfTwo(exchanges ? std::min(ceilDivide(256, shape_.rows), ceilDivide(shape_.length, 8192))
                                     : ceilDivide(shape_.length, 16384));
        return canCluster_ ? std::min(wanted, mostClusterBlocks) : 1;
    }

    /// With every field. Blocks of about `threads` threads, in which each makes about `steps` accesses to a
    /// row.
    Config layOut(bool holds, int64_t threads, int64_t steps, int64_t blocks) const {
        const int64_t mostRThreads =
            shape_.reducesColumns()
                ? threads / std::min<int64_t>(mostXThreads_, std::clamp(64 / kernel_.strategy.lanes, 8, 32))
                : (holds ? maxThreads : threads);
        int64_t rThreads = std::clamp<int64_t>(nextPowerOfTwo(shape_.length - shape_.length / 4) /
                                                   rLanes(kernel_) / steps / blocks,
                                               1, mostRThreads);
        const int64_t xThreads = std::clamp<int64_t>(threads / rThreads, 1, mostXThreads_);
        rThreads = std::max(rThreads, warp / xThreads);
        const int64_t rows = xThreads * xLanes(kernel_);
        const int64_t chunk =
            std::min(blocks * rThreads * rLanes(kernel_) * (holds ? std::min<int64_t>(steps, 4) : steps),
                     longestChunk_);
        // About as many threads as a large GPU runs at once.
        const int64_t launched = ceilDivide(shape_.rows, rows) * xThreads * rThreads;
        return {
            {"XBLOCK", rows},
            {"R0_BLOCK", chunk},
            {"RSPLIT",
             nextPowerOfTwo(std::min(ceilDivide(1 << 17, launched), ceilDivide(shape_.length, chunk)))},
            {"XSTEPS",
             std::min(nextPowerOfTwo(ceilDivide(launched, (1 << 17) / (steps * rLanes(kernel_) > 8 ? 2 : 1))),
                      nextPowerOfTwo(shape_.rows))},
            {"CLUSTER", blocks},
            {"num_warps", xThreads * rThreads / warp},
            {"persistent", holds ? 1 : 0},
            {"maxnreg", uncappedRegisters}};
    }

    const KernelSpec& kernel_;
    const NestShape& shape_;
    KernelKind kind_;
    int64_t heldBytes_;
    int64_t mostXThreads_;
    int64_t longestChunk_;
    bool canHoldOrLoop_;
    bool isPart_;
    bool canCluster_;
};

void addField(TuningSpace& result, const Field& field, int64_t start) {
    result.space.fields.push_back(field);
    result.start = result.start.with(field.name, start);
    for (Config& other : result.others) {
        other = other.with(field.name, start);
    }
}

/// A thread that stores 32 bytes does so in two halves, each of which fills only half of its sectors.
bool storesInHalves(const KernelSpec& kernel) {
    const auto isHalved = [&](const Access& access) {
        return access.isStore && access.address.coefficient(kernel.shape.laneAxis) == 1 &&
               kernel.strategy.lanes * elementBytes(access.dtype) > 16 &&
               access.bytes >= kernel.shape.elements();
    };
    return kernel.strategy.lanes >= 4 && !kernel.strategy.isTiled() && !kernel.shape.reducesColumns() &&
           std::ranges::any_of(accessesOf(*kernel.program, kernel.nest), isHalved);
}

bool works(const KernelSpec& kernel, const Config& config) {
    const Geometry geometry = geometryOf(kernel, config);
    // Beyond this, unrolled code only gets slow to compile, and spills.
    const int64_t mostSteps =
        Strategy{kindOf(kernel, config)}.holdsRows() ? std::max(32, 128 / kernel.strategy.lanes) : 16;
    const bool everySplitWorks =
        kernel.strategy.kind != KernelKind::Split ||
        config["RSPLIT"] <= nextPowerOfTwo(ceilDivide(kernel.shape.length, config["R0_BLOCK"]));
    return geometry.threads >= warp && geometry.threads <= maxThreads && geometry.steps >= 1 &&
           geometry.steps <= mostSteps && everySplitWorks &&
           (geometry.cluster == 1 || geometry.rThreads >= warp);
}

/// The parts of a foreach kernel share one config, but not their lanes.
TuningSpace spaceOf(const KernelSpec& kernel, const Target& target, bool isPart) {
    const KernelKind kind = kernel.strategy.kind;
    TuningSpace result = kind == KernelKind::Pointwise ? pointwiseSpace(kernel)
                         : kernel.strategy.isTiled()   ? tiledSpace(kernel)
                                                       : RowSpace(kernel, target, isPart).run();
    if (kernel.strategy.isTiled()) {
        addField(result, powerOfTwo("maxnreg", 32, uncappedRegisters), uncappedRegisters);
    }
    const int lanes = kernel.strategy.lanes;
    if (!isPart && storesInHalves(kernel)) {
        addField(result, powerOfTwo("lanes", lanes / 2, lanes), lanes);
    }
    // Below this, all that it touches stays in a large L2 cache anyway.
    constexpr int64_t cachedBytes = 32 << 20;
    if (lanes > 1 && bytesMoved(*kernel.program, kernel.nest) > cachedBytes) {
        addField(result, switchField("evict_first"), 0);
    }
    result.space.rule = [kernel = std::make_shared<const KernelSpec>(kernel)](const Config& config) {
        return works(*kernel, config);
    };
    // A row can be too long for a thread's steps, though its bytes would fit.
    if (!result.space.allows(result.start) && result.start.find("persistent") == 1) {
        result.start = result.start.with("persistent", 0);
    }
    if (result.start.find("lanes") && result.space.allows(result.start.with("lanes", lanes / 2))) {
        result.start = result.start.with("lanes", lanes / 2);
    }
    require(result.space.allows(result.start), "a kernel's starting config is outside its space");
    sortUnique(result.others);
    std::erase_if(result.others, [&](const Config& config) {
        return config == result.start || !result.space.allows(config);
    });
    return result;
}

} // namespace

TuningSpace cudaSpace(const KernelSpec& kernel, const Target& target) {
    if (kernel.strategy.kind == KernelKind::Template && multipliesFewRows(kernel.nest)) {
        return fewRowsTemplateSpace(kernel);
    }
    if (kernel.strategy.kind == KernelKind::Template) {
        return target.isHopper() && suitsHopperTemplate(kernel) ? hopperTemplateSpace(kernel)
                                                                : portableTemplateSpace(kernel);
    }
    if (kernel.strategy.kind == KernelKind::Library) {
        return librarySpace();
    }
    const bool isForeach = kernel.strategy.kind == KernelKind::Foreach;
    TuningSpace result = spaceOf(isForeach ? kernel.largestPart() : kernel, target, isForeach);
    if (kernel.prologue) {
        result.space.rule = [rule = result.space.rule, prologue = kernel.prologue](const Config& config) {
            return rule(config) && works(*prologue, prologueConfig(config));
        };
    }
    return result;
}

} // namespace fusebench
