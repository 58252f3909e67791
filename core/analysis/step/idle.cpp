#include "core/analysis/step/idle.h"

#include "core/support/cells.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

template <class Predicate> double timeIn(const std::vector<HostSpan>& spans, const Predicate& counts) {
    double total = 0;
    for (const HostSpan& span : spans) {
        total += counts(span.cause) ? span.when.timeUs : 0;
    }
    return total;
}

/// For a collective that runs on the host, as gloo's do.
double hostWaitOf(const Timeline& timeline) {
    return timeIn(timeline.idle, [](IdleCause cause) { return cause == IdleCause::Communication; });
}

double communicationOf(const Timeline& timeline) {
    double total = hostWaitOf(timeline);
    for (const DeviceSpan& span : timeline.work) {
        total += span.category == WorkCategory::Communication ? span.when.timeUs : 0;
    }
    return total;
}

/// For how long any of the work runs.
double coveredUs(const Timeline& timeline, bool withCommunication) {
    double covered = 0;
    double untilUs = 0;
    for (const DeviceSpan& span : timeline.work) {
        if (withCommunication || span.category != WorkCategory::Communication) {
            covered += std::clamp(span.when.endUs() - untilUs, 0.0, span.when.timeUs);
            untilUs = std::max(untilUs, span.when.endUs());
        }
    }
    return covered;
}

double exposedCommunicationOf(const Timeline& timeline) {
    return coveredUs(timeline, true) - coveredUs(timeline, false) + hostWaitOf(timeline);
}

void addCommunication(const std::vector<Timeline>& timelines, std::vector<IdleShare>& shares) {
    const Timeline& own = timelines[0];
    const Timeline* latest = latestRank(timelines);
    const double waitUs = latest == nullptr ? 0 : waitOf(own, *latest);
    if (waitUs > 0) {
        shares.push_back(
            {IdleCause::LateRank, fmt::format("rank {}", latest->rank.value_or(0)), {}, 0, waitUs});
    }
    // The host's waits are among the shares already.
    const double hostWaitUs = hostWaitOf(own);
    const double keptOfHostsUs = std::max(hostWaitUs - waitUs, 0.0);
    for (IdleShare& share : shares) {
        if (share.cause == IdleCause::Communication && hostWaitUs > 0) {
            share.profiledUs *= keptOfHostsUs / hostWaitUs;
        }
    }
    std::erase_if(shares, [](const IdleShare& share) {
        return share.cause == IdleCause::Communication && share.profiledUs <= 0;
    });
    constexpr double roundingUs = 0.001;
    if (const double restUs = exposedCommunicationOf(own) - waitUs - keptOfHostsUs; restUs > roundingUs) {
        const auto longest = std::ranges::max_element(own.work, {}, [](const DeviceSpan& span) {
            return span.category == WorkCategory::Communication ? span.when.timeUs : 0;
        });
        shares.push_back({IdleCause::Communication, longest->op.empty() ? longest->name : longest->op,
                          longest->place, 0, restUs});
    }
}

bool isSlowedByProfiler(IdleCause cause) {
    return cause == IdleCause::Launching || cause == IdleCause::GraphBreak || cause == IdleCause::Sync;
}

/// The profiler's own time comes first off the causes that it slows, and then off the host's others.
void fitTo(double idleUs, std::vector<IdleShare>& shares) {
    const auto turnOf = [](const IdleShare& share) {
        const int ofHost = isSlowedByProfiler(share.cause) ? 2 : 1;
        return share.cause >= IdleCause::KernelGaps ? 0 : ofHost;
    };
    for (const int turn : {0, 1, 2}) {
        double totalUs = 0;
        for (const IdleShare& share : shares) {
            totalUs += turnOf(share) == turn ? share.profiledUs : 0;
        }
        const double keptUs = std::min(totalUs, idleUs);
        for (IdleShare& share : shares) {
            share.timeUs += turnOf(share) == turn && totalUs > 0 ? share.profiledUs * keptUs / totalUs : 0;
        }
        idleUs -= keptUs;
    }
    constexpr double roundingUs = 0.5;
    if (idleUs > roundingUs) {
        shares.push_back({IdleCause::Unexplained, "slower by the clock than in the profile", {}, idleUs});
    }
}

/// What the wall time leaves beside the busy time. On a CPU the profiler slows the ops too, and then they
/// give way to the waits that it does not slow.
double idleTimeOf(const Account& account) {
    const Timeline& timeline = account.timelines.at(0);
    const double leftUs = std::max(account.wallUs() - account.busyUs, 0.0);
    if (!timeline.isOfHost()) {
        return leftUs;
    }
    const double waitsUs = timeIn(timeline.idle, std::not_fn(isSlowedByProfiler));
    return std::max(leftUs, std::min(waitsUs, account.wallUs()));
}

} // namespace

std::optional<double> estimateWallTime(const Timeline& timeline) {
    constexpr double negligible = 0.01;
    const double waitingUs = timeIn(timeline.host, [](IdleCause cause) { return cause == IdleCause::Sync; });
    const double launchingUs = timeIn(timeline.host, isSlowedByProfiler) - waitingUs;
    const double forHostUs =
        timeIn(timeline.idle, [](IdleCause cause) { return cause != IdleCause::KernelGaps; });
    // A host that waits for the GPU cannot get ahead of it, so it gains only where the GPU waits for its
    // launches.
    const double addedUs = waitingUs > negligible * timeline.spanUs
                               ? timeIn(timeline.idle, isSlowedByProfiler) / 2
                               : std::min(launchingUs / 2, forHostUs);
    const bool matters = !timeline.isOfHost() && timeline.bounds != Timeline::Bounds::Whole &&
                         addedUs > negligible * timeline.spanUs;
    return matters ? std::optional(timeline.spanUs - addedUs) : std::nullopt;
}

std::vector<DynamoEvent> dynamoEventsIn(const std::vector<ImportedTable>& imported) {
    std::vector<DynamoEvent> events;
    for (const auto& [name, file, table] : imported) {
        for (size_t row = 0; name == "dynamo_events" && row < table.rows.size(); ++row) {
            const auto text = [&](const char* column) { return toString(table.at(row, column)); };
            const auto line = static_cast<int>(valueIn<int64_t>(table.at(row, "line")).value_or(0));
            events.push_back(
                {text("kind") == "graph_break", text("compile_id"), text("reason"), {text("file"), line}});
        }
    }
    return events;
}

const Timeline* latestRank(const std::vector<Timeline>& timelines) {
    return timelines.size() < 2 ? nullptr : &*std::ranges::min_element(timelines, {}, communicationOf);
}

double waitOf(const Timeline& rank, const Timeline& latest) {
    const bool communicates = communicationOf(latest) > 0;
    return communicates
               ? std::min(communicationOf(rank) - communicationOf(latest), exposedCommunicationOf(rank))
               : 0;
}

std::vector<IdleShare> idleOf(const Account& account, const std::vector<ImportedTable>& imported) {
    std::map<std::string, CodePlace> breaks;
    for (const DynamoEvent& event : dynamoEventsIn(imported)) {
        if (event.isBreak) {
            breaks.emplace(event.compileId, event.place);
        }
    }
    std::map<std::tuple<IdleCause, std::string, CodePlace>, double> totalsUs;
    for (const HostSpan& span : account.timelines.at(0).idle) {
        const bool isKnownBreak = span.cause == IdleCause::GraphBreak && breaks.contains(span.compileId);
        totalsUs[{span.cause, span.name, isKnownBreak ? breaks.at(span.compileId) : span.place}] +=
            span.when.timeUs;
    }
    std::vector<IdleShare> shares;
    for (const auto& [key, timeUs] : totalsUs) {
        shares.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), 0, timeUs});
    }
    addCommunication(account.timelines, shares);
    fitTo(idleTimeOf(account), shares);
    std::ranges::stable_sort(shares, std::greater(), [](const IdleShare& share) {
        return std::pair(share.timeUs, share.profiledUs);
    });
    return shares;
}

} // namespace fusebench
