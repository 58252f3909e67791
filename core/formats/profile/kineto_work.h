// The second stage of reading a profile: who launched each piece of work.
#pragma once

#include "core/formats/profile/kineto_events.h"
#include "core/formats/profile/kineto_names.h"

#include <limits>

namespace fusebench::kineto {

/// The launch time of work that was already queued when the profile began.
constexpr std::int64_t beforeProfile = std::numeric_limits<std::int64_t>::min();

/// How far out from an event its surroundings are looked at.
constexpr int deepestNesting = 200;

/// A device event or, in a trace without any, an outermost op.
struct Work {
    std::int64_t startNs = 0;
    std::int64_t endNs = 0;
    std::int64_t launchNs = 0; ///< Its own start, if the trace does not tell.
    int name = none;           ///< None for a wrapper's time between ops, which only steps count.
    int op = none;             ///< The host event that ProfiledKernel::op describes.
    int call = none;
    int details = none;
    WorkCategory category = WorkCategory::Eager;
    bool isReplayed = false;
    int launcher = none; ///< The innermost host event at its launch.
    int stream = 0;
};

/// One call of a compiled graph.
struct RegionCall {
    int event = 0;
    int region = 0;
};

struct Attribution {
    std::vector<NameMeaning> meanings; ///< One for each of the events' names.
    std::vector<RegionName> regions;
    std::vector<RegionCall> calls;
    std::deque<Work> work;
    bool hostOnly = false;
    /// In a cut trace, work that was launched after this may be missing.
    std::int64_t completeUntilNs = std::numeric_limits<std::int64_t>::max();
};

/// The innermost of the nested host events that is open on the thread at that time.
int hostEventAt(const Events& events, int thread, std::int64_t timeNs);

/// Sorts and nests the host's events, and uses up the others.
Attribution attributeWork(Events& events);

} // namespace fusebench::kineto
