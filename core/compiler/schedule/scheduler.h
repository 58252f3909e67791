// Groups a program's stored values into kernels, and orders them.
//
// Every stored value starts as a group of its own. In each round, the pairs that touch a common
// tensor are judged in order of the bytes that they share, and merged where the rules allow.
// Rounds go on until one changes nothing.
#pragma once

#include "core/compiler/schedule/group.h"
#include "core/compiler/schedule/settings.h"
#include "core/plan/plan.h"

namespace fusebench {

struct Schedule {
    std::vector<Group> groups; ///< In the order in which they run.
    std::vector<Decision> decisions;
};

Schedule scheduleProgram(const Program& program, const Settings& settings);

} // namespace fusebench
