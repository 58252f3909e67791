// How a nest is laid onto threads. The nest does not change: strategies differ only in generated code.
#pragma once

#include "core/compiler/codegen/row_passes.h"
#include "core/compiler/schedule/settings.h"

namespace fusebench {

enum class KernelKind : std::uint8_t {
    Pointwise,
    Tiled,      ///< Pointwise, with accesses contiguous along two different axes, as in a transpose.
    Looped,     ///< A block walks its rows in chunks, once for each pass.
    Persistent, ///< A block holds its rows in registers, and reads them once.
    Split,      ///< Several blocks share each row; a second launch merges their states.
    Mixed, ///< A block holds one row after another, and its columns' results; a second launch merges those.
    TiledTotal, ///< Tiles, whose blocks also reduce all elements; a second launch merges their states.
    Template,   ///< A matmul on tensor cores, with pointwise work on its result, and sums of that.
    Foreach,    ///< Several nests, each on blocks of its own. All have no rows, or rows of one length.
    Library,    ///< A matmul by one of the library's algorithms.
};

constexpr auto enumNames(KernelKind) {
    return std::array{"pointwise",       "tiled_pointwise", "looped_reduction", "persistent_reduction",
                      "split_reduction", "mixed_reduction", "tiled_reduction",  "template",
                      "foreach",         "library"};
}

struct Strategy {
    KernelKind kind = KernelKind::Pointwise;
    int lanes = 1;     ///< Neighbouring elements along the lane axis that one thread takes.
    int tileLanes = 1; ///< For a tiled kernel: the same along the axis before it.
    /// Set where rows are no multiple of the lanes: the address at which a row begins in the large tensors.
    /// Wide accesses then cover the aligned middle of a row, and its two edges go element by element.
    std::optional<Index> rowStart;

    bool isTiled() const { return kind == KernelKind::Tiled || kind == KernelKind::TiledTotal; }
    bool walksRows() const { return kind != KernelKind::Pointwise && !isTiled(); }
    bool holdsRows() const { return kind == KernelKind::Persistent || kind == KernelKind::Mixed; }
    bool hasSecondLaunch() const {
        return kind == KernelKind::Split || kind == KernelKind::Mixed || kind == KernelKind::TiledTotal;
    }
};

Strategy chooseStrategy(const Program& program, const LoopNest& nest, const NestShape& shape,
                        const Settings& settings);

/// For a pointwise concatenation of a few equal pieces: the nest in which a thread takes the same element of
/// each. It computes no piece in vain, and loads once what they share, as the halves of a rotary embedding or
/// a gate do.
std::optional<LoopNest> overlayPieces(const LoopNest& nest);

/// A pointwise nest with one axis, if that allows wider accesses, as with a last axis of 49.
std::optional<LoopNest> flattenForLanes(const Program& program, const LoopNest& nest);

/// How an access behaves over `lanes` neighbours along an axis, the first of which is a multiple of `lanes`
/// once `rowStart` is added.
enum class LaneUse : std::uint8_t {
    Uniform,    ///< All reach the same element.
    Contiguous, ///< One aligned, wide access serves them.
    Scattered,
};

LaneUse laneUse(const Access& access, int axis, int lanes, const std::optional<Index>& rowStart = {});

} // namespace fusebench
