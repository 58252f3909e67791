// Finds one set of loops that two nests can share. Axes are paired by how they walk a tensor that
// both touch, so the nests may have different shapes and different loop orders.
#pragma once

#include "core/compiler/loops/loop_nest.h"

#include <array>

namespace fusebench {

struct Alignment {
    Sizes axes;
    /// For each nest, what its axes are in terms of the common ones.
    std::array<std::vector<Index>, 2> maps;
    /// For each nest, the common axes that it does not have. At most one of the two lists is not empty.
    std::array<std::vector<int>, 2> missing;

    /// The common axes that stand for some of one nest's own.
    std::vector<int> imageOf(int side, const std::vector<int>& ownAxes) const;
    /// The axes that both nests have, from the outermost to the innermost as one of them walks them.
    std::vector<int> orderOf(int side) const;
};

/// `addresses` are the two nests' accesses to the shared tensor. Returns nothing if the extents do
/// not factor into common axes. An alignment is only a proposal: it proves nothing about legality.
std::optional<Alignment> align(const std::array<const LoopNest*, 2>& nests,
                               const std::array<Index, 2>& addresses);

} // namespace fusebench
