#include "app/cli/commands.h"

#include "app/cli/answers.h"
#include "app/cli/plan_changes.h"
#include "app/cli/step_summary.h"
#include "app/cli/summaries.h"
#include "core/analysis/headroom.h"
#include "core/formats/output/csv.h"
#include "core/formats/output/json_table.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/workbench/counting.h"
#include "core/workbench/exporting.h"
#include "core/workbench/querying.h"
#include "core/workbench/summarizing.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

class Commands {
public:
    Commands(const Arguments& arguments, Terminal& terminal)
        : arguments_(arguments), request_(arguments.request), terminal_(terminal) {}

    int importing() {
        const ImportReport report = importPaths(request_, terminal_.job());
        const Table graphs = tableOf(report);
        return finish({}, describeImport(report, graphs),
                      {.tables = {{"graphs", graphs}}, .values = {{"changed", int64_t{report.changed}}}});
    }

    /// Standard output is the command's, unless JSON is asked for.
    int capturing() {
        if (arguments_.capture.command.empty()) {
            throw InputError("capture takes a command after --, as in: capture -- python train.py");
        }
        const CaptureReport report =
            capture(request_, arguments_.capture, arguments_.keep, arguments_.device, terminal_.job());
        const Table graphs = tableOf(report.imported);
        if (arguments_.json) {
            finish({}, "", {.tables = {{"graphs", graphs}}, .values = {{"status", int64_t{report.status}}}});
        } else if (!report.imported.graphs.empty()) {
            terminal_.remark(describeImport(report.imported, graphs));
        }
        return report.status;
    }

    int optimizing() {
        OptimizeOptions options = arguments_.optimize;
        if (arguments_.json) { // Standard output must hold nothing else.
            options.onOutput = [this](std::string_view text) { terminal_.remark(text); };
        }
        const OptimizeReport report = optimize(request_, options, terminal_.job());
        return finish({}, describeOptimized(report, arguments_.top),
                      {.tables = {{"step", report.step}, {"regions", report.regions}}});
    }

    int summary() {
        const auto summaries = summarizeModels(request_, terminal_.job());
        std::vector<std::string> sections;
        std::vector<std::string> notes;
        for (const Summary& summary : summaries) {
            sections.push_back(describeSummary(summary, arguments_.top));
            notes.push_back(fmt::format("{}: {} {} {}", summary.model, summary.headline,
                                        join(summary.notes, " "), join(summary.peak.sentences, " ")));
        }
        JsonDocument document{.lists = {{"notes", notes}}};
        for (const char* name : {"findings", "phases", "modules", "source_lines", "kinds", "kernels", "idle",
                                 "peak", "memory_owners"}) {
            document.tables.emplace_back(name, tableOfSummaries(name, summaries));
        }
        return finish({}, join(sections, "\n"), document);
    }

    int query() {
        const Path output = arguments_.exporting.output.value_or("-");
        checkOutput(output, request_.database);
        const Sheet sheet = querySheet(request_, arguments_.sql, terminal_.job());
        const auto produce = [&](const TextSink& write) {
            const auto scan = [&](const RowSink& sink) {
                sheet.scan([&](size_t, const Row& cells) { sink(cells); }, terminal_.job());
            };
            writeRows(sheet.columns(), arguments_.json, scan, write);
        };
        output == "-" ? produce([this](std::string_view text) { terminal_.print(text); })
                      : writeFile(output, produce);
        return 0;
    }

    int report() {
        const Path file = arguments_.exporting.output.value();
        writeReport(request_, file, terminal_.job());
        return finishFile(file);
    }

    int timeline() {
        const Path file = arguments_.exporting.output.value();
        writeTimeline(request_, file, terminal_.job());
        return finishFile(file);
    }

    int draw() {
        writeDrawing(request_, arguments_.draw, terminal_.job());
        return finishFile(arguments_.draw.file);
    }

    int explainKernel(const std::string& pattern) {
        auto summaries = summarizeModels(request_, terminal_.job());
        Report report;
        if (arguments_.device) {
            for (const Summary& summary : summaries) {
                auto calls = diagnose(summary, pattern);
                calls.resize(std::min(count(calls), arguments_.top));
                append(report.failures,
                       readCounters(request_, summary, calls, {*arguments_.device, arguments_.tune.python},
                                    terminal_.job()));
            }
            summaries = summarizeModels(request_, terminal_.job());
        }
        const Answer answer = answerAboutKernel(summaries, pattern, arguments_.top);
        return finish(report, answer.text, {.tables = {{"kernels", answer.table}}});
    }

    int explain() {
        if (arguments_.sideBySide) {
            const auto reports = plansSideBySide(request_, terminal_.job());
            return finish({}, describeSideBySide(reports, arguments_.top),
                          {tablesOf({reports}, {"graphs", "groupings"})});
        }
        if (arguments_.parties.size() == 1) {
            return explainKernel(arguments_.parties[0]);
        }
        if (arguments_.device) {
            throw InputError("--device reads the counters of a KERNEL; name one");
        }
        const auto reports = plansToExplain(request_, terminal_.job());
        const auto& parties = arguments_.parties;
        const Answer answer =
            parties.empty()
                ? answerWithMissedFusions(reports, request_.kernels, arguments_.top)
                : answerAbout(explainPair(reports, parties[0], parties[1]), parties[0], parties[1]);
        return finish({}, answer.text,
                      {.tables = {{parties.empty() ? "missed_fusions" : "explanations", answer.table}}});
    }

    int compile() {
        const CompileReport report = compilePlans(request_, arguments_.compile, terminal_.job());
        std::vector<std::string> sections;
        for (const PlanReport& plan :
             request_.inputs.hasOverrides() ? std::vector<PlanReport>() : report.plans) {
            sections.push_back(heading(plan) +
                               layOut(makeTable("kernels", {&plan, 1}, request_.kernels),
                                      {"kernel_name", "kind", "shape", "launches", "bytes_moved", "num_regs",
                                       "spill_store_bytes", "shared_bytes"}) +
                               describeContests(plan.plan));
        }
        std::ranges::transform(report.whatIfs, std::back_inserter(sections), describeWhatIf);
        auto tables = tablesOf(report, {"graphs", "kernels"});
        append(tables, {{"what_ifs", whatIfTable(report.whatIfs)},
                        {"changed_steps", changedCallsTable(report.whatIfs)}});
        return finish(report, join(sections, "\n"), {tables});
    }

    int run() {
        const Report report = runPlans(request_, arguments_.run, terminal_.job());
        std::vector<std::string> sections;
        for (const PlanReport& plan : report.plans) {
            sections.push_back(heading(plan) + describeExecution(plan.executions.back()));
        }
        return finish(report, join(sections, "\n"), {tablesOf(report, {"graphs", "executions"})});
    }

    int tune() {
        const TuneReport report = tuneKernels(request_, arguments_.tune, terminal_.job());
        std::vector<std::string> sections;
        for (const PlanReport& plan : report.plans) {
            // Registers from `compile --arch` describe another config than the one beside them here.
            PlanReport measured = plan;
            for (KernelReport& kernel : measured.kernels) {
                kernel.build.reset();
            }
            std::string text = heading(plan) + layOut(makeTable("kernels", {&measured, 1}, request_.kernels),
                                                      {"kernel_name", "steps", "baseline_us", "best_us",
                                                       "bandwidth_gb_s", "of_copy_rate", "verdict",
                                                       "num_regs", "spill_store_bytes", "best_config"});
            text += arguments_.tune.search.config
                        ? describeEdited(plan, request_.kernels, *arguments_.tune.search.config)
                        : "";
            text += describeNotes(plan, request_.kernels);
            const std::string headroom = describe(headroomOf(plan));
            text += headroom.empty() ? "" : headroom + "\n";
            for (const auto& execution : plan.executions) {
                text += describeExecution(execution);
            }
            sections.push_back(text);
        }
        std::string summary;
        for (const Setup& setup : report.setups) {
            summary += "Measured on " + setup.describe() + ".\n";
        }
        summary += fmt::format("{} measured, and {} known already.\n", counted(report.newTrials, "trial"),
                               report.knownTrials);
        if (report.unfinished > 0) {
            summary += fmt::format(
                "{} of {} did not finish. The best so far is kept, and tuning again goes on from there.\n",
                report.unfinished, counted(report.kernels, "search"));
        }
        auto tables = tablesOf(report, {"graphs", "kernels", "executions"});
        const Table& workers = tables.emplace_back("workers", workersTable(report.workers)).second;
        if (report.workers.size() > 1 || !request_.launcher.command.empty()) {
            sections.push_back(
                layOut(workers, {"worker", "state", "device_model", "kernels", "preemptions", "losses"}));
        }
        sections.push_back(summary);
        return finish(report, join(sections, "\n"),
                      {.tables = tables,
                       .values = {{"new_trials", int64_t{report.newTrials}},
                                  {"known_trials", int64_t{report.knownTrials}},
                                  {"unfinished", int64_t{report.unfinished}}}});
    }

    int apply() {
        const ApplyReport report = applyWinners(request_, arguments_.apply, terminal_.job());
        return finish({.failures = report.failures}, describeApplied(report),
                      {.tables = {{"winners", report.winners}, {"fusions", report.fusions}},
                       .lists = {{"next_steps", report.nextSteps}}});
    }

    int emitting() {
        const EmitReport report = emitPackage(request_, arguments_.emitting, terminal_.job());
        return finish({.failures = report.failures},
                      layOut(report.graphs, report.graphs.columns) +
                          describeNextSteps(report.done, report.nextSteps),
                      {.tables = {{"graphs", report.graphs}}, .lists = {{"next_steps", report.nextSteps}}});
    }

    int verify() {
        VerifyOptions options = arguments_.verify;
        if (arguments_.json) { // Standard output must hold nothing else.
            options.onOutput = [this](std::string_view text) { terminal_.remark(text); };
        }
        const VerifyReport report = verifyWinners(request_, options, terminal_.job());
        const Answer totals = answerWithTotals(report);
        const Table kernels = makeTable("verifications", report.plans, request_.kernels);
        return finish(
            {.failures = report.failures},
            (report.fusions.rows.empty() ? ""
                                         : layOut(report.fusions, {"graph", "first", "second", "status"})) +
                (kernels.rows.empty() && !report.fusions.rows.empty()
                     ? ""
                     : layOut(kernels, {"kernel_name", "status", "before_us", "after_us", "verdict",
                                        "launched_config"}) +
                           totals.text),
            {.tables = {{"verifications", kernels}, {"totals", totals.table}, {"fusions", report.fusions}},
             .values = {{"took", int64_t{report.took}}, {"losers", int64_t{report.losers}}}});
    }

    int compare() {
        const Path output = arguments_.exporting.output.value_or("");
        checkOutput(output, request_.database);
        const CompareReport report = compareRuns(request_, arguments_.compare);
        std::ranges::for_each(report.warnings, terminal_.job().warn);
        if (!output.empty() && output != "-") {
            writeFile(output, writeCsv(report.kernels));
        }
        return finish({.failures = report.failures},
                      output == "-" ? writeCsv(report.kernels) : describeComparison(report, arguments_.top),
                      {.tables = {{"kernels", report.kernels},
                                  {"totals", report.totals},
                                  {"work", report.work},
                                  {"parts", report.changes.parts},
                                  {"settings", report.changes.settings}},
                       .lists = {{"causes", report.causes}}});
    }

    int exporting() {
        ExportOptions options = arguments_.exporting;
        options.json = arguments_.json;
        const auto print = [this](std::string_view text) { terminal_.print(text); };
        if (!exportTables(request_, options, print, terminal_.job())) {
            terminal_.job().warn(request_.database.string() +
                                 " holds nothing of that kind, so there are no rows");
        }
        return 0;
    }

    int devices() {
        const ListReply present = listDevicesAt(arguments_.tune.devices, request_.launcher, terminal_.job());
        const Table table = devicesTable(present.devices);
        terminal_.print(arguments_.json ? writeJson(table) : layOut(table, table.columns));
        for (const auto& [what, why] :
             {std::pair("no GPU: ", present.whyNoGpu), std::pair("no cpu device: ", present.whyNoCpu)}) {
            if (!why.empty()) {
                terminal_.complain(what + why);
            }
        }
        return 0;
    }

    int runs() {
        if (request_.run) {
            const RunRecord run =
                findRun(Database(request_.database, Database::Access::Read), request_).value();
            Database database(request_.database, Database::Access::Write);
            deleteRun(database, run);
            for (const Path& backup : database.backups()) {
                terminal_.job().warn(backup.string() +
                                     " is a copy from before a migration, and may still hold the run");
            }
        }
        const Table table = runsTable(Database(request_.database, Database::Access::Read));
        terminal_.print(arguments_.json
                            ? writeJson(table)
                            : (table.rows.empty() ? "No runs yet.\n" : layOut(table, table.columns)));
        return 0;
    }

private:
    int finishFile(const Path& file) {
        const std::string name = toValidUtf8(file.string());
        return finish({}, fmt::format("Wrote {}.\n", singleLine(name)), {.values = {{"file", name}}});
    }

    Table tableOf(const ImportReport& report) const {
        return makeTable("graphs", reportsOn(Database(request_.database, Database::Access::Read),
                                             report.graphs, request_.origin));
    }

    static std::string describeImport(const ImportReport& report, const Table& graphs) {
        const auto total = std::count_if(report.graphs.begin(), report.graphs.end(),
                                         [](const GraphRecord& graph) { return graph.id != 0; });
        return layOut(graphs, {"model_name", "graph", "phase", "origin", "nodes", "kernels",
                               "kernel_launches", "library_calls", "peak_bytes"}) +
               fmt::format("{} in run {}: {} new or changed.\n",
                           total > 0 ? counted(total, "graph")
                                     : "Tables of " + singleLine(report.graphs.at(0).model),
                           singleLine(report.graphs.at(0).run.label), report.changed);
    }

    std::vector<std::pair<std::string, Table>> tablesOf(const Report& report,
                                                        std::initializer_list<const char*> names) const {
        std::vector<std::pair<std::string, Table>> tables;
        for (const char* name : names) {
            tables.emplace_back(name, makeTable(name, report.plans, request_.kernels));
        }
        return tables;
    }

    int finish(const Report& report, const std::string& text, JsonDocument document) {
        append(document.lists, {{"warnings", terminal_.warnings()}, {"failures", report.failures}});
        terminal_.print(arguments_.json ? writeJson(document) : text);
        for (const std::string& failure : report.failures) {
            terminal_.complain(failure);
        }
        return report.failures.empty() ? 0 : 1;
    }

    const Arguments& arguments_;
    const Request& request_;
    Terminal& terminal_;
};

} // namespace

int runCommand(const Arguments& arguments, Terminal& terminal) {
    static const std::map<std::string, int (Commands::*)()> commands{
        {"import", &Commands::importing}, {"capture", &Commands::capturing},
        {"explain", &Commands::explain},  {"compile", &Commands::compile},
        {"run", &Commands::run},          {"tune", &Commands::tune},
        {"export", &Commands::exporting}, {"devices", &Commands::devices},
        {"runs", &Commands::runs},        {"apply", &Commands::apply},
        {"verify", &Commands::verify},    {"emit", &Commands::emitting},
        {"compare", &Commands::compare},  {"summary", &Commands::summary},
        {"query", &Commands::query},      {"report", &Commands::report},
        {"draw", &Commands::draw},        {"optimize", &Commands::optimizing},
        {"timeline", &Commands::timeline}};
    return (Commands(arguments, terminal).*commands.at(arguments.command))();
}

} // namespace fusebench
