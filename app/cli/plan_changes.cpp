#include "app/cli/plan_changes.h"

#include "app/cli/terminal.h"
#include "core/plan/memory.h"
#include "core/support/cells.h"
#include "core/support/text.h"
#include "core/tables/groupings.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

const Cell& cellOf(const Table& table, size_t row, const std::string& column) {
    return table.rows.at(row).at(std::ranges::find(table.columns, column) - table.columns.begin());
}

std::string describeSide(const Table& table, size_t row, const std::string& side) {
    const auto at = [&](const char* column) -> const Cell& { return cellOf(table, row, side + column); };
    const auto bytes = valueIn<int64_t>(at("_bytes_moved"));
    const auto time = valueIn<double>(at("_us"));
    const int64_t launches = valueIn<int64_t>(at("_launches")).value_or(0);
    return launches == 0
               ? "no step of its own"
               : fmt::format(
                     "{}{}{}: {}", counted(launches, "launch"), bytes ? ", " + formatBytes(*bytes) : "",
                     time ? fmt::format(", {} ({})", formatTime(*time), toString(at("_time_source"))) : "",
                     singleLine(toString(at("_steps"))));
}

} // namespace

std::string describeWhatIf(const WhatIf& whatIf) {
    const Table totals = whatIfTable({&whatIf, 1});
    std::string text = fmt::format("What if {}, in {}:\n", singleLine(whatIf.sides[1].plan.inputs.toString()),
                                   singleLine(whatIf.graph.title()));
    const bool isChanged = !whatIf.sides[0].changed.empty() || !whatIf.sides[1].changed.empty();
    text += isChanged ? layOut(changedCallsTable({&whatIf, 1}),
                               {"change", "name", "steps", "bytes_moved", "num_regs", "spill_store_bytes",
                                "time_us", "failure"})
                      : "No kernel changes.\n";
    const auto addLine = [&](const char* title, const std::string& column, std::string (*format)(int64_t)) {
        const auto before = valueIn<int64_t>(cellOf(totals, 0, column + "_before"));
        const auto after = valueIn<int64_t>(cellOf(totals, 0, column + "_after"));
        text += before && after
                    ? fmt::format("{:<16}{} before, {} after\n", title, format(*before), format(*after))
                    : "";
    };
    const auto plain = [](int64_t number) { return std::to_string(number); };
    addLine("Kernel launches", "kernel_launches", plain);
    addLine("Library calls", "library_calls", plain);
    addLine("Bytes moved", "bytes_moved", formatBytes);
    addLine("Computed peak", "peak_bytes", formatBytes);
    if (!isChanged) {
        return text;
    }
    addLine("Their spills", "spill_bytes", formatBytes);
    const auto before = whatIf.sides[0].timing();
    const auto after = whatIf.sides[1].timing();
    if (const auto verdict = whatIf.verdict(); verdict && before && after) {
        return text + fmt::format("{:<16}{} before, {} after: {}. Measured on {}, with starting configs.\n",
                                  "Their time", formatTime(before->medianUs), formatTime(after->medianUs),
                                  replaceAll(nameOf(*verdict), "_", " "), singleLine(whatIf.measuredOn));
    }
    return text + (whatIf.measuredOn.empty() ? "--device measures the changed steps.\n" : "");
}

std::string describeContests(const Plan& plan) {
    std::vector<std::string> reasons;
    std::string text;
    for (const Decision& decision : plan.decisions) {
        const bool matters = decision.contest && (decision.kind == Decision::Kind::Template ||
                                                  decision.verdict == Decision::Verdict::Refused);
        if (matters && !contains(reasons, decision.reason)) {
            reasons.push_back(decision.reason);
            text +=
                singleLine(fmt::format("{} and {}: {}", decision.first, decision.second, decision.reason)) +
                "\n";
        }
    }
    return text;
}

std::string describeSideBySide(const std::vector<PlanReport>& reports, int top) {
    std::vector<std::string> sections;
    for (size_t first = 0; first + 1 < reports.size(); first += 2) {
        std::string text = singleLine(reports[first].graph.title()) + "\n";
        for (const Plan* plan : {&reports[first].plan, &reports[first + 1].plan}) {
            const auto peak = peakBytes(*plan);
            text += fmt::format("  {:<9} {} and {}{}\n", nameOf(plan->origin),
                                counted(plan->kernelLaunches(), "kernel launch"),
                                counted(plan->libraryCalls(), "library call"),
                                peak ? "; computed peak " + formatBytes(*peak) : "");
        }
        const Table table = groupingsTable({&reports[first], 2});
        for (size_t i = 0; i < std::min<size_t>(table.rows.size(), top); ++i) {
            constexpr size_t longest = 90;
            const std::string nodes = singleLine(toString(cellOf(table, i, "nodes")));
            const int64_t repeats = valueIn<int64_t>(cellOf(table, i, "repeats")).value_or(1);
            text += fmt::format(
                "{}. {}{}\n   native    {}\n   inductor  {}\n", i + 1,
                nodes.empty()
                    ? "(no common node)"
                    : (nodes.size() > longest ? nodes.substr(0, nodes.rfind(' ', longest)) + " ..." : nodes),
                repeats > 1 ? fmt::format(", {} times", repeats) : "", describeSide(table, i, "native"),
                describeSide(table, i, "inductor"));
        }
        text += table.rows.empty()
                    ? "They group the ops alike.\n"
                    : (count(table.rows) > top
                           ? fmt::format("{} more; --top shows them.\n", count(table.rows) - top)
                           : "");
        sections.push_back(text);
    }
    return join(sections, "\n");
}

} // namespace fusebench
