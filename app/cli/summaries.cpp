#include "app/cli/summaries.h"

#include "app/cli/terminal.h"
#include "core/plan/memory.h"
#include "core/support/cells.h"
#include "core/support/text.h"
#include "core/tables/tables.h"
#include "core/workbench/region_board.h"
#include "core/workbench/tuning.h"

#include <fmt/core.h>

namespace fusebench {

std::string describeEdited(const PlanReport& report, const std::vector<std::string>& kernels,
                           const Config& wish) {
    std::string text;
    for (size_t i = 0; i < report.kernels.size(); ++i) {
        text += matchesAny(kernels, report.plan.kernels[i].name)
                    ? describeTrialOf(report.kernels[i], wish) + "\n"
                    : "";
    }
    return text;
}

std::string heading(const PlanReport& report) {
    const Plan& plan = report.plan;
    const auto peak = peakBytes(plan);
    return fmt::format("{}: {}{} and {}{}\n", singleLine(report.graph.title()),
                       report.graph.ops ? counted(*report.graph.ops, "op") + " in " : "",
                       counted(plan.kernelLaunches(), "kernel launch"),
                       counted(plan.libraryCalls(), "library call"),
                       peak ? "; computed peak " + formatBytes(*peak) : "");
}

std::string describeExecution(const Measured<Execution>& measured) {
    const auto& [setup, execution] = measured;
    std::string text = fmt::format("Whole plan on {}: ", execution.device);
    if (const auto& timing = execution.timing) {
        text += fmt::format("{} ({} to {}; {}), ", formatTime(timing->medianUs), formatTime(timing->lowUs),
                            formatTime(timing->highUs), setup.describe());
    }
    text += formatBytes(execution.peakBytes) + " allocated.\n";
    if (!execution.comparisons.empty()) {
        const Comparison total = combine(execution.comparisons);
        text += total.wrong > 0
                    ? fmt::format("{} of {} output elements are WRONG.", total.wrong, total.elements)
                    : fmt::format("{} checked against the fp64 reference: none is further from it than "
                                  "rounding explains.",
                                  counted(total.elements - total.unbounded, "output element"));
        text += total.unbounded > 0
                    ? fmt::format(" {} more depend too much on rounding to be checked.\n", total.unbounded)
                    : "\n";
    }
    return text;
}

std::string describeNotes(const PlanReport& report, const std::vector<std::string>& kernels) {
    std::string text;
    const Trial* highest = nullptr;
    for (size_t i = 0; i < report.kernels.size(); ++i) {
        const std::string& name = report.plan.kernels[i].name;
        const auto& outcome = report.kernels[i].outcome;
        if (!outcome || !outcome->result.best || !matchesAny(kernels, name)) {
            continue;
        }
        text += outcome->result.note.empty() ? "" : singleLine(name + ": " + outcome->result.note) + ".\n";
        const Trial* best = report.kernels[i].bestTrial();
        highest = best != nullptr && (highest == nullptr || best->tuningPeakBytes > highest->tuningPeakBytes)
                      ? best
                      : highest;
    }
    if (highest != nullptr && highest->tuningPeakBytes) {
        const int64_t host = highest->hostBytes.value_or(0);
        text += fmt::format("Tuning peak: {} on the device{}.\n", formatBytes(*highest->tuningPeakBytes),
                            host > 0 ? ", with " + formatBytes(host) + " of copies on the host" : "");
    }
    return text;
}

std::string describeNextSteps(const std::string& done, const std::vector<std::string>& calls) {
    std::string text = singleLine(done) + (calls.empty() ? "\n" : " Next:\n");
    for (int number = 0; const std::string& call : calls) {
        text += fmt::format("  {}. {}\n", ++number, singleLine(call));
    }
    return text;
}

std::string describeApplied(const ApplyReport& report) {
    const std::string text =
        report.winners.rows.empty()
            ? ""
            : layOut(report.winners, {"kernel_name", "baseline_us", "best_us", "route", "config", "stale"}) +
                  "\n";
    return text + describeNextSteps(report.done, report.nextSteps);
}

std::string describeComparison(const CompareReport& report, int top) {
    std::vector<std::string> sections{
        layOut(report.kernels, {"model_name", "phase", "relation", "before_us", "after_us", "ratio",
                                "verdict", "before_kernels", "after_kernels"})};
    if (!report.work.rows.empty()) {
        sections.push_back(
            layOut(report.work, {"model_name", "category", "before_us", "after_us", "ratio", "verdict"}));
    }
    sections.push_back(layOut(report.totals, {"model_name", "origin", "before_us", "after_us", "ratio",
                                              "verdict", "geometric_mean_ratio", "before_library_calls",
                                              "after_library_calls", "after_measured"}));
    Table timed = report.totals;
    std::erase_if(timed.rows,
                  [&](const auto& cells) { return cells[timed.columnIndex("wall_ratio")] == Cell(); });
    if (!timed.rows.empty()) {
        sections.push_back(layOut(timed, {"model_name", "wall_before_us", "wall_after_us", "wall_ratio",
                                          "wall_verdict", "wall_after_measured"}));
    }
    if (Table parts = report.changes.parts; !parts.rows.empty()) {
        parts.rows.resize(std::min(count(parts.rows), top));
        sections.push_back(layOut(parts, parts.columns) +
                           "These are of the two median steps, and have no interval.\n");
    }
    if (!report.changes.settings.rows.empty()) {
        sections.push_back(layOut(report.changes.settings, report.changes.settings.columns));
    }
    for (const std::string& cause : report.causes) {
        sections.push_back(singleLine(cause) + "\n");
    }
    return join(sections, "\n");
}

Answer answerWithTotals(const VerifyReport& report) {
    static const std::map<std::string, std::string> titles{
        {"step", "Whole step"}, {"gpu_work", "Its GPU work"}, {"tuned_kernels", "Tuned kernels"}};
    Answer answer{fmt::format("\n{} took.\n", counted(report.took, "config")),
                  tableWith("total before_us after_us change_us change_low_us change_high_us step_pairs "
                            "verdict device_model")};
    for (const auto& [name, change] : report.totals) {
        answer.table.rows.push_back(row(name) + changeCells(change) + row(report.deviceModel));
        const auto share = [&, &before = change.before](double us) { return 100 * us / before.medianUs; };
        answer.text +=
            fmt::format("{:<14} {} before, {} after: {:+.1f}% ({:+.1f}% to {:+.1f}%), {}.\n", titles.at(name),
                        formatTime(change.before.medianUs), formatTime(change.after.medianUs),
                        share(change.difference.medianUs), share(change.difference.lowUs),
                        share(change.difference.highUs), replaceAll(nameOf(change.verdict), "_", " "));
    }
    if (!report.totals.empty()) {
        answer.text +=
            fmt::format("Measured on {} over {} of steps, with the configs that a fresh compile chooses and "
                        "ours by turns. A kernel's "
                        "time is that of all its launches in a step.\n",
                        singleLine(report.deviceModel), counted(report.totals[0].second.pairs, "pair"));
    }
    if (report.losers > 0) {
        answer.text += fmt::format("{} slower inside the model. Apply again, which leaves {} out.\n",
                                   counted(report.losers, "winner") + (report.losers == 1 ? " is" : " are"),
                                   report.losers == 1 ? "it" : "them");
    }
    return answer;
}

std::string describeOptimized(const OptimizeReport& report, int top) {
    Table sides = tableWith("side step_us low_us high_us peak_bytes");
    for (const auto& [name, side] :
         {std::pair("torch.compile", report.before),
          {report.setting.empty() ? "with Fusebench" : report.setting.c_str(), report.after}}) {
        sides.rows.push_back(
            row(std::string(name), side.wall.medianUs, side.wall.lowUs, side.wall.highUs, side.peakBytes));
    }
    std::string text =
        "\n" + layOut(sides, sides.columns) +
        fmt::format("Wall time on {}, with the median's 95% interval: {:.3f} times the speed, {}.\n\n",
                    report.deviceModel, report.before.wall.medianUs / report.after.wall.medianUs,
                    replaceAll(toString(report.step.at(0, "verdict")), "_", " "));
    if (!report.setting.empty()) {
        return text;
    }
    Table shown = report.regions;
    const auto kept = std::ranges::count(shown.rows, Cell("native"),
                                         [&](const Row& cells) { return cells[shown.columnIndex("kept")]; });
    std::erase_if(shown.rows, [](const Row& cells) { return cells.back() == Cell(); });
    shown.rows.resize(std::min(count(shown.rows), top));
    for (Row& cells : shown.rows) {
        // A rewrite is known by its name, and a region by its nodes.
        const std::string key = toString(cells[shown.columnIndex("region")]);
        Cell& nodes = cells[shown.columnIndex("nodes")];
        nodes = isRegion(key) ? shortened(toString(nodes), 48) : key.substr(0, key.rfind('_'));
    }
    text += layOut(shown, {"saved_us", "repeats", "inductor_us", "native_us", "graph", "module", "nodes"});
    text += fmt::format("{} of {} are ours. `fusebench export regions --run {}` lists them all.\n", kept,
                        counted(count(report.regions.rows), "distinct region"), report.run);
    if (report.openRegions > 0) {
        text += fmt::format("The search of {} is not finished, and the next run goes on with it.\n",
                            counted(report.openRegions, "region"));
    }
    return text + "To keep this in your script: torch.compile(model, backend=\"fusebench\")\n";
}

} // namespace fusebench
