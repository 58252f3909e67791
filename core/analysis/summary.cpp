#include "core/analysis/summary.h"

#include "core/analysis/peak.h"
#include "core/support/cells.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::string headlineOf(const Account& account) {
    const Costs& costs = account.costs;
    if (const Timeline* timeline = account.timeline(); timeline != nullptr && costs.total > 0) {
        const std::string profiled = formatTime(timeline->spanUs) + " under the profiler";
        std::string time = account.clockedUs ? formatTime(*account.clockedUs) : profiled;
        if (account.estimatedUs) {
            time = fmt::format("an estimated {} ({})", formatTime(*account.estimatedUs), profiled);
        }
        return fmt::format("{} takes {}, and {} for {:.0f}% of it.",
                           timeline->bounds == Timeline::Bounds::Whole ? "The profile" : "A step", time,
                           timeline->isOfHost() ? "ops and graphs run" : "the GPU is busy",
                           100 * account.busyUs / costs.total);
    }
    const std::string wall =
        account.clockedUs ? fmt::format("A step takes {}. ", formatTime(*account.clockedUs)) : "";
    if (costs.total <= 0) {
        return wall + "The files do not tell what runs.";
    }
    constexpr std::array openings{"The GPU's work in a step takes", "The generated kernels take",
                                  "The calls move"};
    return fmt::format("{}{} {}.", wall, openings.at(static_cast<size_t>(costs.basis)),
                       costs.format(costs.total));
}

std::string describeModules(const Summary& summary) {
    const auto hasGraph = [](const DescribedPlan& plan) { return !plan.graph.nodes.empty(); };
    const auto hasModule = [](const Item& item) {
        return !item.module.empty() && item.phase != StepPhase::Optimizer;
    };
    if (std::ranges::any_of(summary.plans, &DescribedPlan::hasRecordedModules) ||
        summary.account.items.empty()) {
        return "";
    }
    if (std::ranges::none_of(summary.account.items, hasModule)) {
        return "The files do not tell the modules; `capture` records them.";
    }
    return std::ranges::any_of(summary.plans, hasGraph)
               ? "Modules are inferred from the parameters and the data flow; `capture` records them."
               : "";
}

/// Of the lowest rank.
std::string describeCompiling(const std::vector<ImportedTable>& imported) {
    std::map<int64_t, std::pair<double, int>> byRank;
    for (const auto& [name, file, table] : imported) {
        for (size_t row = 0; name == "compilations" && row < table.rows.size(); ++row) {
            auto& [timeUs, frames] = byRank[valueIn<int64_t>(table.at(row, "rank")).value_or(0)];
            timeUs += numberIn(table.at(row, "time_us")).value_or(0);
            frames += table.at(row, "stage") == Cell("frame") ? 1 : 0;
        }
    }
    if (byRank.empty() || byRank.begin()->second.first <= 0) {
        return "";
    }
    const auto [timeUs, frames] = byRank.begin()->second;
    return fmt::format("Compiling {} took {}.", counted(frames, "frame"), formatTime(timeUs));
}

} // namespace

Summary summarize(std::vector<PlanReport> reports) {
    Summary summary{reports.empty() ? "" : reports[0].graph.model,
                    std::make_shared<const std::vector<PlanReport>>(std::move(reports))};
    summary.plans = describePlans(*summary.reports);
    summary.account = accountOf(*summary.reports, summary.plans);
    summary.memory = memoryOf(summary.plans, summary.account);
    summary.peak = peakOf(summary.plans, summary.memory);
    summary.findings = rankFindings(summary.plans, summary.account);
    summary.headline = headlineOf(summary.account);
    summary.notes = {summary.account.costs.description, describeModules(summary),
                     summary.plans.empty() ? "" : describeCompiling(*summary.plans[0].report->imported)};
    std::erase(summary.notes, "");
    return summary;
}

} // namespace fusebench
