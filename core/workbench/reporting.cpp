#include "core/workbench/reporting.h"

#include "core/analysis/headroom.h"
#include "core/analysis/step/fitted_step.h"
#include "core/analysis/step/step_lanes.h"
#include "core/analysis/summary.h"
#include "core/formats/output/markup.h"
#include "core/formats/output/pictures.h"
#include "core/formats/output/timelines.h"
#include "core/plan/memory.h"
#include "core/support/resources.h"
#include "core/support/text.h"
#include "core/tables/step_tables.h"
#include "core/workbench/document.h"
#include "core/workbench/explaining.h"
#include "core/workbench/exporting.h"
#include "core/workbench/summarizing.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// A browser is slow to draw more.
constexpr size_t mostDrawnNodes = 3000;

std::string tag(std::string_view name, const std::string& text) {
    return text.empty() ? "" : fmt::format("<{0}>{1}</{0}>\n", name, escapeMarkup(text));
}

std::string section(const std::string& title, const std::string& note, const Table& table,
                    std::string_view columns, size_t mostRows) {
    return table.rows.empty() ? ""
                              : tag("h3", title) + tag("p", note) +
                                    writeHtmlTable(table, tableWith(columns).columns, mostRows);
}

std::string describeGraph(const Path& database, const PlanReport& report, const Job& job) {
    const Document document = openDocument(database, report.graph, report.plan.origin, job);
    const Plan& plan = report.plan;
    std::string html =
        fmt::format("<details><summary>{}: {} plan</summary>\n", escapeMarkup(report.graph.name),
                    plan.origin == Origin::Native ? "the native" : "Inductor's");
    html += tag("p", join(plan.facts.gaps, " "));
    html += section(
        "Kernels",
        "Baseline and best are measured on the device of their row, and the profile's times are imported. " +
            describe(headroomOf(report)),
        makeTable("kernels", {&report, 1}),
        "kernel_name launches bytes_moved profile_us baseline_us best_us verdict of_copy_rate num_regs "
        "spill_store_bytes best_config device_model cache",
        300);
    html += section("Missed fusions", "", makeTable("missed_fusions", {&report, 1}),
                    "estimated_bytes_saved repeats first second reason", 30);
    html += section("Verified inside the model", "", makeTable("verifications", {&report, 1}),
                    "kernel_name status before_us after_us verdict device_model", 300);
    html += section("What-ifs on the native plan", "", whatIfsOf(report),
                    "settings_after changed_us_before changed_us_after verdict kernel_launches_before "
                    "kernel_launches_after peak_bytes_before peak_bytes_after measured_on",
                    50);
    html += plan.calls.empty()
                ? ""
                : tag("h3", "Live memory, computed from the plan") + writeMemorySvg(liveBytes(plan));
    if (const PlanDrawing& drawing = *document.drawing;
        !drawing.vertices.empty() && drawing.vertices.size() <= mostDrawnNodes) {
        html += tag("h3", "Graph") +
                tag("p", "Blue boxes are generated kernels, and orange nodes library calls. A cross marks a "
                         "refused fusion.") +
                "<div class=\"graph\">" + writeSvg(drawing, document.graph, document.drawnPlan()) + "</div>";
    }
    return html + "</details>\n";
}

std::string describeFindings(const Summary& summary) {
    constexpr size_t most = 10;
    std::string html;
    for (const Finding& finding :
         std::span(summary.findings).first(std::min(most, summary.findings.size()))) {
        html += fmt::format(
            "<li>{}{}{}<p class=\"note\">{}</p></li>\n", tag("b", finding.subject),
            tag("p", describeGain(finding, summary.account.costs)), tag("p", finding.advice),
            escapeMarkup(shortPlace(finding.place) + " " + finding.module + " " + finding.evidence));
    }
    return html.empty() ? "" : tag("h3", "What to change") + "<ol>\n" + html + "</ol>\n";
}

std::string describeModel(const Path& database, const Summary& summary, const Job& job) {
    const GraphRecord& graph = summary.graphAt(0);
    const auto part = [&](const char* title, const std::string& note, const char* name, const char* columns,
                          size_t mostRows) {
        return section(title, note, withShortPlaces(stepTable(name, summary).table), columns, mostRows);
    };
    std::string html = tag("h2", summary.model) +
                       tag("p", fmt::format("Run {}{}{}.", graph.run.label,
                                            graph.torchVersion ? ", PyTorch " + *graph.torchVersion : "",
                                            graph.captureGpu ? ", captured on " + *graph.captureGpu : "")) +
                       tag("h3", summary.headline) + tag("p", join(summary.notes, " "));
    const auto fitted = fittedToWallTime(summary.account);
    html += writeTimelineSvg(lanesOf(fitted ? *fitted : summary.account, summary.memory));
    html += fitted ? tag("p", describeFitting(summary.account)) : "";
    html += describeFindings(summary);
    html += part("By module", "", "modules",
                 "module phase share time_us bytes_moved launches saved_bytes source", 20);
    html += part("By source line", "", "source_lines",
                 "source phase share time_us bytes_moved launches module", 15);
    html +=
        part("By kernel", "Library calls go by their shape.", "kernels",
             "what shape phase share time_us bytes_moved calls tflop_s bandwidth_gb_s of_limit module", 20);
    html += part("By kind", "", "kinds", "kind share time_us bytes_moved calls", 20);
    html += part("Idle time", "", "idle", "cause share time_us subject source", 10);
    html += part("Memory", join(summary.peak.sentences, " "), "peak",
                 "made_by share total_bytes buffers each_bytes kept_for", 8);
    html += part("Memory by owner", "", "memory_owners", "owner module shape tensors total_bytes source", 12);
    for (const PlanReport& report : *summary.reports) {
        if (report.hasPlan()) {
            html += &report == summary.reports->data() ? tag("h3", "Graphs") : "";
            html += job.stopped() ? throw Stopped() : describeGraph(database, report, job);
        }
    }
    return html;
}

} // namespace

void writeReport(const Request& request, const Path& file, const Job& job) {
    checkOutput(file, request.database);
    std::string body;
    for (const Summary& summary : summarizeModels(request, job)) {
        job.progress("Reporting on " + summary.model);
        body += describeModel(request.database, summary, job);
    }
    const std::string_view page = resource("report/page.html");
    const size_t end = page.find("</body>");
    writeFile(file, fmt::format("{}{}<p class=\"note\">Written by Fusebench {} at {}.</p>\n{}",
                                page.substr(0, end), body, FUSEBENCH_VERSION, timestamp(), page.substr(end)));
}

void writeTimeline(const Request& request, const Path& file, const Job& job) {
    checkOutput(file, request.database);
    const auto summaries = summarizeModels(request, job);
    if (summaries.size() != 1) {
        throw InputError("timeline takes one model; choose it with --model");
    }
    const Summary& summary = summaries[0];
    if (summary.account.timeline() == nullptr) {
        throw InputError(summary.model + " has no profile; `capture` takes one");
    }
    writeFile(file, writeChromeTrace(lanesOf(summary.account, summary.memory),
                                     summary.model + ": " + summary.headline));
}

void writeDrawing(const Request& request, const DrawOptions& options, const Job& job) {
    const Path extension = options.file.extension();
    if (extension != ".svg" && extension != ".dot" && extension != ".gv") {
        throw InputError(
            "draw takes -o with a file that ends in .svg or .dot; the window also saves PNG and PDF");
    }
    checkOutput(options.file, request.database);
    const auto reports = plansToExplain(request, job);
    if (reports.size() != 1) {
        std::vector<std::string> titles;
        std::ranges::transform(reports, std::back_inserter(titles),
                               [](const PlanReport& each) { return each.graph.title(); });
        throw InputError("draw takes one graph; choose with --model and --graph among " + join(titles, ", "));
    }
    const Document document = openDocument(request.database, reports[0].graph, reports[0].plan.origin, job);
    DrawingOptions how = document.drawingOptions;
    how.groupsKernels = !options.beforeFusion;
    how.layers.resize(options.unfolded ? 0 : how.layers.size());
    const PlanDrawing drawing = drawPlan(document.graph, document.drawnPlan(), how);
    writeFile(options.file, extension == ".svg"
                                ? writeSvg(drawing, document.graph, document.drawnPlan())
                                : writeDot(drawing, document.graph, reports[0].graph.title()));
}

} // namespace fusebench
