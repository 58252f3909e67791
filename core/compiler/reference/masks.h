// Evaluates an attention mask that does not depend on the graph's inputs.
#pragma once

#include "core/compiler/passes/program.h"

namespace fusebench {

enum class MaskShape : std::uint8_t { Open, Causal, Other };

/// Of a mask that is added to the scores, and whose last two sizes are those of the queries and the keys.
/// Every element is evaluated. Where that cannot be done, or would take seconds, it is Other.
MaskShape shapeOfMask(const Program& program, ValueId mask);

} // namespace fusebench
