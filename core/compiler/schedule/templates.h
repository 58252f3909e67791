// Judges whether a matmul runs as our template with a pointwise kernel as its epilogue, or stays with the
// library.
#pragma once

#include "core/compiler/schedule/rules.h"

namespace fusebench {

/// Whether the group is a matmul: the library's, or a template.
bool isMatmul(const Program& program, const Group& group);

/// The first group is a matmul, and the second a kernel that reads what it makes.
Judgement judgeEpilogue(const Program& program, const Settings& settings, const Proposal& proposal,
                        const GroupTimes& costs);

/// For a matmul that no kernel reads, or that has got no epilogue and is forced to be a kernel.
Judgement judgeBareMatmul(const Program& program, const Settings& settings, const Group& matmul);

} // namespace fusebench
