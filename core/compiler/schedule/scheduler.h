// From a program to its calls: fuses, orders the calls, and gives them memory. Then it takes back any fusion
// that turns out to raise the peak by more than is allowed.
#pragma once

#include "core/compiler/schedule/buffers.h"
#include "core/compiler/schedule/overrides.h"
#include "core/support/job.h"

namespace fusebench {

struct Schedule {
    std::vector<Group> groups; ///< In the order in which they run.
    Allocation allocation;
    std::vector<Decision> decisions;
    std::vector<std::string> unmet; ///< For each forced fusion that is illegal: why.
    double loopOrderSeconds = 0;
};

Schedule scheduleProgram(const Program& program, const Settings& settings, Overrides overrides,
                         const GroupTimes& costs, const Job& job);

} // namespace fusebench
