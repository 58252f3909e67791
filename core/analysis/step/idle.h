// A step's idle time, by cause and line.
#pragma once

#include "core/analysis/step/account.h"

namespace fusebench {

/// The account has its timelines, its busy time and its wall time. With the busy time, the shares add up to
/// the wall time, unless the profiled ops were slower than the clocked ones.
std::vector<IdleShare> idleOf(const Account& account, const std::vector<ImportedTable>& imported);

/// What the step would take without the profiler, which slows launches up to twofold. So idle time counts
/// only as far as it remains with launches twice as fast. Nothing if that changes next to nothing.
std::optional<double> estimateWallTime(const Timeline& timeline);

/// A graph break or a recompilation, as a trace has it.
struct DynamoEvent {
    bool isBreak = true;
    std::string compileId;
    std::string reason;
    CodePlace place;
};

std::vector<DynamoEvent> dynamoEventsIn(const std::vector<ImportedTable>& imported);

/// The rank whose collectives are the shortest, since the others wait in theirs. Null with fewer than two.
const Timeline* latestRank(const std::vector<Timeline>& timelines);

/// How long the rank waits in its collectives for the latest one, and computes nothing.
double waitOf(const Timeline& rank, const Timeline& latest);

} // namespace fusebench
