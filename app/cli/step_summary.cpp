#include "app/cli/step_summary.h"

#include "app/cli/terminal.h"
#include "core/support/text.h"
#include "core/tables/step_tables.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::string indented(const std::string& text) {
    return trim(text).empty() ? "" : "    " + singleLine(trim(text)) + "\n";
}

std::string describeFindings(const Summary& summary, int top) {
    std::string text;
    for (int position = 0; position < std::min(top, count(summary.findings)); ++position) {
        const Finding& finding = summary.findings[position];
        const CodePlace& place = finding.place;
        text += singleLine(fmt::format("{}. {}: {}", position + 1, replaceAll(nameOf(finding.kind), "_", " "),
                                       finding.subject)) +
                "\n";
        text += indented((place.file.empty() ? "" : fmt::format("{}:{}", place.file, place.line)) + "  " +
                         finding.module);
        text += indented(finding.kind == Finding::Kind::MissedFusion ? "" : finding.evidence);
        text += indented(describeGain(finding, summary.account.costs)) + indented(finding.advice);
    }
    return text.empty() ? "" : "\n" + text;
}

} // namespace

std::string describeSummary(const Summary& summary, int top) {
    const auto first = [&](const char* name, std::string_view columns) {
        constexpr size_t widestCell = 56;
        Table table = withShortPlaces(stepTable(name, summary).table);
        table.rows.resize(std::min<size_t>(table.rows.size(), top));
        for (Row& cells : table.rows) { // Inductor's names can take a whole line.
            for (Cell& each : cells) {
                each =
                    std::holds_alternative<std::string>(each) ? shortened(toString(each), widestCell) : each;
            }
        }
        return table.rows.empty() ? "" : "\n" + layOut(table, tableWith(columns).columns);
    };
    std::string text = singleLine(summary.model + ": " + summary.headline) + "\n";
    for (const std::string& note : summary.notes) {
        text += singleLine(note) + "\n";
    }
    text += describeFindings(summary, top);
    text += first("phases", "phase share time_us bytes_moved launches");
    text += first("modules", "module phase share time_us bytes_moved launches saved_bytes");
    text += first("source_lines", "source phase share time_us bytes_moved launches module");
    text += first("kinds", "kind share time_us bytes_moved calls");
    text += first("kernels", "kernel_name shape phase share time_us bytes_moved calls tflop_s bandwidth_gb_s "
                             "of_limit module source");
    text += first("idle", "cause share time_us subject source");
    text += "\n";
    for (const std::string& sentence : summary.peak.sentences) {
        text += singleLine(sentence) + "\n";
    }
    text += first("peak", "made_by share total_bytes buffers each_bytes kept_for");
    return text + first("memory_owners", "owner module shape tensors total_bytes source");
}

} // namespace fusebench
