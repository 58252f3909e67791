// When one kernel can reduce along its rows and across them, as LayerNorm's backward does. Each thread then
// keeps the running results of its own columns while its block walks many rows.
#pragma once

#include "core/compiler/schedule/align.h"

namespace fusebench {

/// Of two nests over the same domain: the one that reduces the columns, or the whole, of the other's rows.
std::optional<int> sideToTurn(const Program& program, const std::array<const LoopNest*, 2>& nests,
                              const Alignment& alignment);

/// Why a nest with crosswise reductions cannot be one kernel. Nothing if it can, or has none.
std::optional<std::string> obstacleToCrossing(const Program& program, const LoopNest& nest);

} // namespace fusebench
