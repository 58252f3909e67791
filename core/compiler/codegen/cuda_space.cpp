// The tunable fields of CUDA kernels, and where a search starts. The names are Inductor's.
#include "core/compiler/codegen/cuda_geometry.h"
#include "core/compiler/codegen/cuda_kinds.h"
#include "core/support/containers.h"

namespace fusebench {
namespace {

constexpr int64_t warp = 32;
constexpr int64_t maxThreads = 1024;
constexpr int64_t registersPerMultiprocessor = 1 << 16;
constexpr int64_t uncappedRegisters = 256;

int64_t xLanes(const KernelSpec& kernel) {
    return !kernel.shape.reduces() || kernel.shape.reducesColumns() ? kernel.strategy.lanes : 1;
}

int64_t rLanes(const KernelSpec& kernel) {
    return kernel.strategy.lanes / xLanes(kernel);
}

Field powerOfTwo(const char* name, int64_t minimum, int64_t maximum) {
    return {name, Field::Scale::PowerOfTwo, minimum, std::max(minimum, maximum)};
}

TuningSpace pointwiseSpace(const KernelSpec& kernel) {
    const int64_t lanes = kernel.strategy.lanes;
    const Field block =
        powerOfTwo("XBLOCK", warp * lanes, std::min<int64_t>(nextPowerOfTwo(kernel.shape.rows), 1 << 15));
    const auto config = [&](int64_t threads, int64_t steps) {
        const int64_t elements = std::min(threads * lanes * steps, block.maximum);
        return Config{{"XBLOCK", elements}, {"num_warps", std::min(threads, elements / lanes) / warp}};
    };
    // Small tensors need all the blocks that they can get; large ones, several loads in flight.
    const int64_t steps = kernel.shape.rows < 1 << 21 ? 1 : std::max<int64_t>(2, 4 / lanes);
    return {
        {{block}, {}}, config(128, steps), {config(128, 1), config(256, 2), config(256, 4), config(512, 1)}};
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

TuningSpace reductionSpace(const KernelSpec& kernel) {
    const NestShape& shape = kernel.shape;
    const KernelKind kind = kernel.strategy.kind;
    const int64_t mostXThreads = std::min(nextPowerOfTwo(shape.rows) / xLanes(kernel), maxThreads);
    const int64_t accessesPerRow = nextPowerOfTwo(shape.length) / rLanes(kernel);

    TuningSpace result;
    auto& fields = result.space.fields;
    fields.push_back(powerOfTwo("XBLOCK", xLanes(kernel), mostXThreads * xLanes(kernel)));
    if (kind != KernelKind::Persistent) {
        fields.push_back(
            powerOfTwo("R0_BLOCK", rLanes(kernel),
                       std::clamp<int64_t>(nextPowerOfTwo(shape.length), warp * rLanes(kernel), 1 << 16)));
    }
    if (kind == KernelKind::Split) {
        fields.push_back(powerOfTwo("RSPLIT", 1, 1 << 14));
    }

    // A block of about `threads` threads, in which each makes about `steps` accesses to a row.
    const auto config = [&](int64_t threads, int64_t steps) {
        const int64_t mostRThreads =
            shape.reducesColumns()
                ? threads / std::min<int64_t>(mostXThreads, kernel.strategy.lanes > 1 ? 8 : warp)
            : kind == KernelKind::Persistent ? maxThreads
                                             : threads;
        int64_t rThreads = std::clamp<int64_t>(accessesPerRow / steps, 1, mostRThreads);
        const int64_t xThreads = std::clamp<int64_t>(threads / rThreads, 1, mostXThreads);
        rThreads = std::max(rThreads, warp / xThreads);
        Config made{{"XBLOCK", xThreads * xLanes(kernel)}};
        if (kind != KernelKind::Persistent) {
            made = made.with("R0_BLOCK", std::min(rThreads * rLanes(kernel) * steps, fields[1].maximum));
        }
        if (kind == KernelKind::Split) {
            const int64_t wanted =
                nextPowerOfTwo(ceilDivide(1 << 17, ceilDivide(shape.rows, made["XBLOCK"]) * threads));
            made = made.with("RSPLIT",
                             std::min(wanted, nextPowerOfTwo(ceilDivide(shape.length, made["R0_BLOCK"]))));
        }
        return made.with("num_warps", xThreads * rThreads / warp);
    };
    const bool splits = kind == KernelKind::Split;
    const int64_t steps = kernel.strategy.lanes == 1 || splits ? 8 : 4;
    const int64_t threads = splits || (kind == KernelKind::Persistent && !shape.reducesColumns()) ? 128 : 256;
    result.start = config(threads, steps);
    result.others = {config(threads, 1), config(256, 2), config(256, 4),
                     config(512, 4),     config(128, 8), config(1024, 2)};
    return result;
}

/// A block that fills a multiprocessor leaves memory idle while it computes. So a long row starts on
/// half the threads, with a cap that lets a second block in, if the row leaves registers to work with.
void addRegisterCap(const KernelSpec& kernel, TuningSpace& result) {
    result.space.fields.push_back(powerOfTwo("maxnreg", 32, uncappedRegisters));
    result.start = result.start.with("maxnreg", uncappedRegisters);
    for (Config& other : result.others) {
        other = other.with("maxnreg", uncappedRegisters);
    }
    if (kernel.strategy.kind != KernelKind::Persistent ||
        geometryOf(kernel, result.start).rThreads < maxThreads) {
        return;
    }
    const auto twoBlocksOf = [&](int64_t threads) {
        return result.start.with("num_warps", threads / warp)
            .with("maxnreg", registersPerMultiprocessor / 2 / threads);
    };
    constexpr int64_t workingRegisters = 12;
    const int64_t rowRegisters = heldBytesPerRow(kernel.nest, kernel.shape, kernel.strategy.lanes) / 4;
    Config halved = twoBlocksOf(maxThreads / 2);
    result.others.push_back(twoBlocksOf(maxThreads / 4));
    if (rowRegisters + workingRegisters * maxThreads / 2 <= registersPerMultiprocessor / 2) {
        std::swap(result.start, halved);
    }
    result.others.push_back(halved);
}

} // namespace

Geometry geometryOf(const KernelSpec& kernel, const Config& config) {
    Geometry geometry;
    geometry.xThreads = config["XBLOCK"] / xLanes(kernel);
    if (kernel.strategy.kind == KernelKind::Tiled) {
        geometry.rThreads = config["YBLOCK"] / kernel.strategy.tileLanes;
        geometry.threads = geometry.xThreads * geometry.rThreads;
        geometry.steps = kernel.strategy.tileLanes;
        return geometry;
    }
    geometry.threads = config["num_warps"] * warp;
    if (kernel.strategy.kind == KernelKind::Pointwise) {
        return {geometry.threads, geometry.threads, 1, geometry.xThreads / geometry.threads};
    }
    geometry.rThreads = geometry.threads / geometry.xThreads;
    if (const int64_t perStep = geometry.rThreads * rLanes(kernel); perStep > 0) {
        const bool whole = kernel.strategy.kind == KernelKind::Persistent;
        geometry.steps = whole ? ceilDivide(kernel.shape.length, perStep) : config["R0_BLOCK"] / perStep;
    }
    return geometry;
}

int64_t leastBlocks(const KernelSpec& kernel, const Config& config) {
    const int64_t cap = config.find("maxnreg").value_or(uncappedRegisters);
    return cap < uncappedRegisters ? registersPerMultiprocessor / (cap * geometryOf(kernel, config).threads)
                                   : 0;
}

TuningSpace cudaSpace(const KernelSpec& kernel) {
    const KernelKind kind = kernel.strategy.kind;
    if (kind == KernelKind::Template) {
        return cudaTemplateSpace(kernel);
    }
    if (kind == KernelKind::Foreach) {
        return cudaSpace(kernel.largestPart());
    }
    TuningSpace result = kind == KernelKind::Pointwise ? pointwiseSpace(kernel)
                         : kind == KernelKind::Tiled   ? tiledSpace(kernel)
                                                       : reductionSpace(kernel);
    if (kind != KernelKind::Tiled) {
        result.space.fields.push_back(powerOfTwo("num_warps", 1, maxThreads / warp));
    }
    if (kind != KernelKind::Pointwise) {
        addRegisterCap(kernel, result);
    }
    result.space.rule = [kernel = std::make_shared<const KernelSpec>(kernel)](const Config& config) {
        const Geometry geometry = geometryOf(*kernel, config);
        // Beyond this, unrolled code only gets slow to compile, and spills.
        const int64_t mostSteps =
            kernel->strategy.kind == KernelKind::Persistent ? std::max(32, 128 / kernel->strategy.lanes) : 16;
        const bool everySplitWorks =
            kernel->strategy.kind != KernelKind::Split ||
            config["RSPLIT"] <= nextPowerOfTwo(ceilDivide(kernel->shape.length, config["R0_BLOCK"]));
        return geometry.threads >= warp && geometry.threads <= maxThreads && geometry.steps >= 1 &&
               geometry.steps <= mostSteps && everySplitWorks;
    };
    require(result.space.allows(result.start), "a kernel's starting config is outside its space");
    sortUnique(result.others);
    std::erase_if(result.others, [&](const Config& config) {
        return config == result.start || !result.space.allows(config);
    });
    return result;
}

} // namespace fusebench
