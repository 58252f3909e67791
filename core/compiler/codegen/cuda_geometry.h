// What a config means for a CUDA block: who takes which elements.
#pragma once

#include "core/compiler/codegen/generate.h"

namespace fusebench {

constexpr int64_t warpThreads = 32;
constexpr int64_t registersPerMultiprocessor = 1 << 16;
constexpr int64_t uncappedRegisters = 256;

struct Geometry {
    int64_t threads = 0;
    /// Threads along x (rows, or a tile's last axis), and along r (or a tile's other axis).
    int64_t xThreads = 0;
    int64_t rThreads = 0;
    /// Wide accesses that each thread makes to each tensor, in one chunk or one row.
    int64_t steps = 0;
    int64_t cluster = 1; ///< The blocks that share a row, with `rThreads` each.
};

/// The strategy's lanes, unless the config has fewer.
int64_t lanesOf(const KernelSpec& kernel, const Config& config);

/// The elements that one access of a thread takes along x, and along r.
int64_t xLanes(const KernelSpec& kernel);
int64_t rLanes(const KernelSpec& kernel);

/// The kernel's kind, unless the config chooses between holding a row and looping over it.
KernelKind kindOf(const KernelSpec& kernel, const Config& config);

/// A figure is 0 where the config's blocks are too small to give every thread work.
Geometry geometryOf(const KernelSpec& kernel, const Config& config);

/// Blocks whose registers must fit on one multiprocessor together. 0 leaves it to the compiler.
int64_t leastBlocks(const KernelSpec& kernel, const Config& config);

} // namespace fusebench
