#include "core/compiler/schedule/contest.h"

#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::string describe(const Cost& cost) {
    if (!cost.failure.empty()) {
        return "failed (" + cost.failure + ")";
    }
    const int64_t spills = cost.spillBytes.value_or(0);
    return formatTime(cost.timeUs) + (spills > 0 ? " (spilling " + formatBytes(spills) + ")" : "");
}

} // namespace

std::optional<Contest> measuredContest(const GroupTimes& costs, const std::array<const Group*, 3>& groups) {
    Contest contest{.measuredOn = costs.measuredOn};
    bool isKnown = true;
    for (size_t i = 0; i < groups.size(); ++i) {
        const auto cost = costs.of(*groups.at(i));
        contest.costs.at(i) = cost.value_or(Cost());
        isKnown = isKnown && cost;
    }
    return isKnown ? std::optional(contest) : std::nullopt;
}

Decision settle(const Contest& contest, const char* rule, const std::string& accepted,
                const std::string& refused) {
    const auto& [first, second, fused] = contest.costs;
    const bool apartFails = !first.failure.empty() || !second.failure.empty();
    const bool wins = fused.failure.empty() && (apartFails || fused.timeUs < first.timeUs + second.timeUs);
    const bool isMeasured = !contest.measuredOn.empty();
    return {.verdict = wins ? Decision::Verdict::Accepted : Decision::Verdict::Refused,
            .basis = isMeasured ? Decision::Class::Measured : Decision::Class::Heuristic,
            .rule = rule,
            .reason =
                fmt::format("{}: together {}, apart {} + {}. {}", wins ? accepted : refused, describe(fused),
                            describe(first), describe(second),
                            isMeasured ? "Measured on " + contest.measuredOn + "."
                                       : "These times are estimated, for an H100; --device measures them."),
            .contest = contest};
}

} // namespace fusebench
