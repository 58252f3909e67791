#include "core/analysis/costs.h"

#include "core/support/cells.h"
#include "core/support/text.h"

#include <cmath>
#include <cstring>
#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

/// The busy time of each step that the model's latest profile marks.
std::vector<double> profiledSteps(const PlanReport& report) {
    std::vector<double> busyUs;
    for (const ImportedTable& imported : *report.imported) {
        const Table& table = imported.table;
        if (imported.name != "steps" ||
            (!table.rows.empty() && report.graph.rank &&
             valueIn<int64_t>(table.at(0, "rank")).value_or(*report.graph.rank) != report.graph.rank)) {
            continue;
        }
        busyUs.clear();
        for (size_t row = 0; row < table.rows.size(); ++row) {
            if (table.at(row, "step") != Cell()) {
                busyUs.push_back(numberIn(table.at(row, "span_us")).value_or(0) -
                                 numberIn(table.at(row, "idle_us")).value_or(0));
            }
        }
    }
    std::ranges::sort(busyUs);
    return busyUs;
}

/// Without a profile, each graph runs once; but a step is one rank's, and a joint graph only stands for its
/// halves.
void countRuns(std::span<const PlanReport> reports, Costs& costs) {
    for (const PlanReport& report : reports) {
        const bool isOtherRank =
            report.graph.rank && reports[0].graph.rank && report.graph.rank != reports[0].graph.rank;
        costs.runs.push_back(isOtherRank || (isJoint(report.graph) && reports.size() > 1) ? 0 : 1);
    }
    if (const auto others = std::ranges::count(costs.runs, 0.0); others > 0) {
        costs.description +=
            fmt::format(" Left out: {} of another rank, or joint.", counted(others, "graph"));
    }
}

double sumOf(const Costs& costs) {
    double total = 0;
    for (size_t report = 0; report < costs.ofCalls.size(); ++report) {
        for (const auto& cost : costs.ofCalls[report]) {
            total += cost.value_or(0) * costs.runs[report];
        }
    }
    return total;
}

std::optional<Costs> fromProfile(std::span<const PlanReport> reports) {
    const auto profiled =
        std::ranges::find_if(reports, [](const PlanReport& each) { return !each.profiledOn.empty(); });
    if (profiled == reports.end()) {
        return std::nullopt;
    }
    const auto busyUs = profiledSteps(*profiled);
    int64_t steps = busyUs.empty() ? profiled->profiledCalls : count(busyUs);
    Costs costs{Costs::Basis::Profile, profiled->profiledOn};
    const auto counts = [&](const PlanReport& each) {
        return each.profiledOn == costs.deviceModel && each.graph.rank == profiled->graph.rank;
    };
    for (const PlanReport& report : reports) {
        steps = busyUs.empty() && counts(report) ? std::min(steps, report.profiledCalls) : steps;
    }
    for (const PlanReport& report : reports) {
        costs.ofCalls.push_back(counts(report)
                                    ? report.callTimesUs
                                    : std::vector<std::optional<double>>(report.plan.calls.size()));
        // A profile may begin or end within a step.
        const double runs =
            static_cast<double>(report.profiledCalls) / static_cast<double>(std::max<int64_t>(steps, 1));
        costs.runs.push_back(runs > 0.5 ? std::round(runs) : runs);
    }
    const double insideUs = sumOf(costs);
    const double outsideUs = busyUs.empty() ? 0 : busyUs[busyUs.size() / 2] - insideUs;
    costs.outsideUs = outsideUs > 0.005 * insideUs ? outsideUs : 0; // Less is within the medians' noise.
    costs.description =
        fmt::format("Times are imported from a profile on {}, and leave out idle time.", costs.deviceModel);
    int unsteady = 0;
    for (const PlanReport& report : reports) {
        unsteady += counts(report) ? report.unsteadyCalls : 0;
    }
    if (unsteady > 0) {
        costs.description +=
            fmt::format(" With only two samples that disagree, {} outside these plans; profile more steps.",
                        counted(unsteady, "call") + (unsteady == 1 ? " counts as" : " count as"));
    }
    if (const auto others = std::ssize(reports) - std::ranges::count_if(reports, counts); others > 0) {
        costs.description += fmt::format(" It has nothing on {}.", counted(others, "graph"));
    }
    return costs;
}

/// Times are added up only if they were taken alike.
std::optional<Costs> fromKernelTimes(std::span<const PlanReport> reports, bool byTrials) {
    Costs costs{Costs::Basis::KernelTimes};
    std::set<std::string> conditions;
    int untimed = 0;
    for (const PlanReport& report : reports) {
        auto& times = costs.ofCalls.emplace_back();
        untimed += report.plan.libraryCalls();
        for (const Call& call : report.plan.calls) {
            const KernelReport* kernel = call.kernel ? &report.kernels.at(*call.kernel) : nullptr;
            if (kernel == nullptr) {
                times.emplace_back();
                continue;
            }
            const auto timing = report.plan.origin == Origin::Native ? kernel->best() : kernel->baseline();
            if (byTrials ? !timing : !kernel->profiled.value_or(Profiled()).medianUs) {
                return std::nullopt;
            }
            times.emplace_back(byTrials ? timing.value().medianUs
                                        : kernel->profiled.value().medianUs.value());
            costs.deviceModel =
                byTrials ? kernel->outcome.value().setup.deviceModel : kernel->profiled.value().deviceModel;
            conditions.insert(byTrials ? kernel->outcome.value().setup.describe() : costs.deviceModel);
        }
    }
    if (conditions.size() != 1) {
        return std::nullopt;
    }
    costs.description =
        fmt::format("Times are {} on {}, with each graph run once.{}",
                    byTrials ? "measured kernel by kernel" : "imported from a profile", *conditions.begin(),
                    untimed > 0 ? fmt::format(" They leave out {}, for which there is no time.",
                                              counted(untimed, "library call"))
                                : "");
    return costs;
}

Costs fromBytes(std::span<const PlanReport> reports) {
    Costs costs{.description = "Estimated from the bytes that each call moves, with each graph run once, "
                               "since there is no profile and not every kernel is timed alike."};
    for (const PlanReport& report : reports) {
        auto& bytes = costs.ofCalls.emplace_back();
        for (const Call& call : report.plan.calls) {
            const auto moved = call.bytesMoved();
            bytes.push_back(moved ? std::optional(static_cast<double>(*moved)) : std::nullopt);
        }
    }
    return costs;
}

} // namespace

bool isJoint(const GraphRecord& graph) {
    // "Joint graph 0" and "aot_joint_graph" are PyTorch's names. A user's "joint_embedding" does run.
    return strcasestr(replaceAll(" " + graph.name, "_", " ").c_str(), " joint graph") != nullptr;
}

std::string Costs::format(double cost) const {
    return isTime() ? formatTime(cost) : formatBytes(std::llround(cost));
}

std::vector<std::optional<double>> costsOfKernels(const PlanReport& report, const Costs& costs) {
    std::vector<std::optional<double>> totals(report.plan.kernels.size());
    for (size_t call = 0; call < report.plan.calls.size(); ++call) {
        const auto kernel = report.plan.calls[call].kernel;
        if (const auto cost = costs.ofCalls.at(0)[call]; kernel && cost) {
            totals[*kernel] = totals[*kernel].value_or(0) + *cost;
        }
    }
    return totals;
}

int costliestKernel(const PlanReport& report) {
    const auto totals = costsOfKernels(report, costsOf({&report, 1}));
    return static_cast<int>(std::ranges::max_element(totals) - totals.begin());
}

Costs costsOf(std::span<const PlanReport> reports) {
    auto costs = fromProfile(reports);
    for (const bool byTrials : {true, false}) {
        costs = costs ? costs : fromKernelTimes(reports, byTrials);
    }
    Costs result = costs ? std::move(*costs) : fromBytes(reports);
    if (result.basis != Costs::Basis::Profile) {
        countRuns(reports, result);
    }
    result.total = sumOf(result) + result.outsideUs;
    return result;
}

} // namespace fusebench
