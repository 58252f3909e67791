// How a nest is laid onto threads. The nest does not change: strategies differ only in generated code.
#pragma once

#include "core/compiler/loops/shape.h"
#include "core/compiler/schedule/settings.h"

namespace fusebench {

enum class KernelKind : std::uint8_t {
    Pointwise,
    Tiled,      ///< Pointwise, with accesses contiguous along two different axes, as in a transpose.
    Looped,     ///< A block walks its rows in chunks, once for each pass.
    Persistent, ///< A block holds its rows in registers, and reads them once.
    Split,      ///< Several blocks share each row; a second launch merges their states.
    Template,   ///< A matmul on tensor cores, with pointwise work on its result.
    Foreach,    ///< Several pointwise nests, each on blocks of its own.
};

constexpr auto enumNames(KernelKind) {
    return std::array{"pointwise",       "tiled_pointwise", "looped_reduction", "persistent_reduction",
                      "split_reduction", "template",        "foreach"};
}

struct Strategy {
    KernelKind kind = KernelKind::Pointwise;
    int lanes = 1;     ///< Neighbouring elements along the lane axis that one thread takes.
    int tileLanes = 1; ///< For a tiled kernel: the same along the axis before it.
};

Strategy chooseStrategy(const Program& program, const LoopNest& nest, const NestShape& shape,
                        const Settings& settings);

/// How an access behaves over `lanes` neighbours along an axis, the first of which is a multiple of `lanes`.
enum class LaneUse : std::uint8_t {
    Uniform,    ///< All reach the same element.
    Contiguous, ///< One aligned, wide access serves them.
    Scattered,
};

LaneUse laneUse(const Access& access, int axis, int lanes);

/// The reductions and the whole-row stores that belong to one pass over a row.
struct Pass {
    std::vector<ExprId> reductions;
    std::vector<Store> stores;
    std::vector<ExprId> scans; ///< That it needs, each after those that it uses.

    /// The expressions that the pass evaluates for each element, and the per-row ones that those use.
    std::vector<ExprId> perElement;
    std::vector<ExprId> perRow;
};

/// For a nest without reductions, this is one pass in which every expression is per element.
std::vector<Pass> passesOf(const LoopNest& nest, const NestShape& shape);

/// The bytes of registers that a persistent kernel needs to keep a row from one pass for another.
int64_t heldBytesPerRow(const LoopNest& nest, const NestShape& shape, int lanes);

} // namespace fusebench
