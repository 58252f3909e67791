// Chooses test data that the graph could really meet: an index stays within the dimension that it
// indexes, what goes into a root or a logarithm is positive, and a divisor is not zero.
#pragma once

#include "core/compiler/passes/program.h"
#include "core/plan/candidate.h"

namespace fusebench {

/// A recipe for every value, since any stored value may be the input of a kernel that is tuned alone.
std::vector<Recipe> chooseRecipes(const Program& program);

} // namespace fusebench
