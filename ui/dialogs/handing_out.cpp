// Winners and plans for PyTorch, and tables and reports for people.
#include "core/workbench/applying.h"
#include "core/workbench/emitting.h"
#include "core/workbench/exporting.h"
#include "core/workbench/reporting.h"
#include "core/workbench/verifying.h"
#include "ui/dialogs/commands.h"
#include "ui/state/preferences.h"
#include "ui/state/what_ifs.h"

#include <QDir>

namespace fusebench {
namespace {

QString tr(const char* text) {
    return QObject::tr(text);
}

Request wholeModel(const Workspace& workspace) {
    Request request = workspace.request();
    request.graphs.clear();
    return request;
}

QString withNextSteps(const std::string& done, const std::vector<std::string>& steps) {
    return toQt(done + (steps.empty() ? "" : "\n\nNext:\n" + join(steps, "\n")));
}

void startApplying(Workspace& workspace, const Request& request, const ApplyOptions& options) {
    if (options.folder) {
        preferences().setValue("module", toQt(options.folder->string()));
    }
    startCommand(workspace, "apply", [request, options](const Job& job) {
        const ApplyReport report = applyWinners(request, options, job);
        return Outcomes{
            {tr("Apply"), withNextSteps(report.done, report.nextSteps), {report.winners, report.fusions}},
            report.failures};
    });
}

} // namespace

void askToApply(Workspace& workspace, QWidget* parent) {
    auto* form =
        new FormDialog(parent, tr("Apply"),
                       tr("Hands the winners among this model's Inductor kernels to PyTorch. It asks your "
                          "Python for its versions; updating the cache also executes its kernel modules."));
    QComboBox* route =
        form->addChoice(tr("By"), {tr("A module to import"), tr("The .best_config files of Inductor's cache"),
                                   tr("Undoing that")});
    const TextField folder = form->addPath(tr("Folder"), Asking::Folder,
                                           tr("For the module; or the cache, by default Inductor's"));
    const TextField device = form->addText(tr("For device"), tr("This host's GPU, or else the capture's"));
    const auto python = addPython(*form, workspace);
    form->ask(tr("Apply"), [=, &workspace] {
        const bool isModule = route->currentIndex() == 0;
        startApplying(workspace, wholeModel(workspace),
                      {isModule ? std::optional<Path>(required(folder)) : std::nullopt, !isModule,
                       route->currentIndex() == 2, isModule ? std::nullopt : folder.given(), device.given(),
                       python()});
    });
}

void askToForceFusion(Workspace& workspace, QWidget* parent) {
    const NodePair pair =
        pairToFuse(*workspace.document(), workspace.selection().focus()).value_or(NodePair());
    auto* form = new FormDialog(
        parent, tr("Fuse in Inductor"),
        tr("Writes a module that makes real Inductor fuse a pair which one of its heuristics refused."));
    const TextField first =
        form->addText(tr("First"), tr("An FX node, scheduler node or kernel"), toQt(pair.first));
    const TextField second = form->addText(tr("Second"), tr("The same"), toQt(pair.second));
    const TextField folder = form->addPath(tr("Folder"), Asking::Folder);
    form->ask(tr("Write"), [=, &workspace] {
        Request request = workspace.request();
        request.inputs.fuse = {{required(first), required(second)}};
        startApplying(workspace, request,
                      {.folder = required(folder), .python = workspace.tuneChoices().python});
    });
}

void askToVerify(Workspace& workspace, QWidget* parent) {
    auto* form = new FormDialog(parent, tr("Verify"),
                                tr("This runs your command, and shows whether the winners took and what they "
                                   "gain inside the model."));
    const TextField command =
        form->addText(tr("Command"), "python train.py", preferences().value("command").toString());
    const TextField folder = form->addPath(tr("In folder"), Asking::Folder, {},
                                           preferences().value("folder", QDir::currentPath()).toString());
    const TextField module =
        form->addPath(tr("Module"), Asking::Folder, tr("Apply's folder, unless your script imports it"),
                      preferences().value("module").toString());
    const TextField steps = form->addText(tr("Warm steps"), "40");
    const TextField device = form->addText(tr("For device"), tr("This host's GPU, or else the capture's"));
    const auto place = addPlace(*form, workspace);
    form->ask(tr("Verify"), [=, &workspace] {
        required(command);
        Request request = wholeModel(workspace);
        const auto chosen = place(request);
        const VerifyOptions options{command.words(), std::max(steps.number().value_or(40), 2), module.given(),
                                    device.given() ? device.given() : chosen, folder.given()};
        startCommand(workspace, measuringJob, [request, options](const Job& job) {
            VerifyOptions logged = options;
            logged.onOutput = [&](std::string_view text) { job.progress(toValidUtf8(trim(text))); };
            const VerifyReport report = verifyWinners(request, logged, job);
            std::string text = counted(report.took, "config") + " took.";
            for (const auto& [what, change] : report.totals) {
                text += "\n" + replaceAll(what, "_", " ") + ": from " + formatTime(change.before.medianUs) +
                        " to " + formatTime(change.after.medianUs) + " on " + report.deviceModel + ", " +
                        replaceAll(nameOf(change.verdict), "_", " ") + ".";
            }
            text += report.losers > 0 ? "\n" + counted(report.losers, "winner") +
                                            " lost inside the model. Apply again, which leaves those out."
                                      : "";
            return Outcomes{
                {tr("Verify"), toQt(text), {makeTable("verifications", report.plans), report.fusions}},
                report.failures};
        });
    });
}

void askToEmit(Workspace& workspace, QWidget* parent) {
    auto* form = new FormDialog(parent, tr("Emit"),
                                tr("Writes this model's native plans, with their winners, as a Python "
                                   "package of PyTorch custom ops."));
    const TextField folder = form->addPath(tr("Folder"), Asking::Folder, tr("Its name is what you import"));
    const TextField device = form->addText(tr("Winners of"), tr("The GPU that was last tuned on"));
    const TextField arch = form->addText(tr("Architecture"), tr("Such as sm_90, if there is no GPU here"));
    form->ask(tr("Emit"), [=, &workspace] {
        startCommand(workspace, "emit",
                     [request = wholeModel(workspace),
                      options = EmitOptions{required(folder), device.given(), arch.given()}](const Job& job) {
                         const EmitReport report = emitPackage(request, options, job);
                         return Outcomes{
                             {tr("Emit"), withNextSteps(report.done, report.nextSteps), {report.graphs}},
                             report.failures};
                     });
    });
}

void askToReport(Workspace& workspace, QWidget* parent) {
    Request request = wholeModel(workspace);
    request.origin =
        workspace.document()->plan().origin == Origin::Native ? std::optional(Origin::Native) : std::nullopt;
    askForPaths(parent, Asking::NewFile, tr("Write a report on this model"),
                [&workspace, request](const std::vector<Path>& files) {
                    startCommand(workspace, "report " + toQt(files[0].string()),
                                 [request, file = files[0]](const Job& job) {
                                     writeReport(request, file, job);
                                     return Outcomes{{{}, tr("Wrote %1.").arg(toQt(file.string()))}};
                                 });
                },
                toQt(safeFileName(workspace.document()->report.graph.model)), {tr("HTML (*.html)")});
}

void askToExport(Workspace& workspace, QWidget* parent, const QString& table) {
    const Request request{.database = workspace.database(), .run = workspace.request().run};
    const auto write = [&workspace, request, table](const std::vector<Path>& paths) {
        startCommand(workspace, "export " + toQt(paths[0].string()),
                     [request, options = ExportOptions{.table = table.toStdString(),
                                                       .all = table.isEmpty(),
                                                       .output = paths[0]}](const Job& job) {
                         exportTables(request, options, {}, job);
                         return Outcomes{
                             {{}, tr("Exported to %1.").arg(toQt(options.output.value().string()))}};
                     });
    };
    table.isEmpty()
        ? askForPaths(parent, Asking::Folder, tr("Export every table into a folder"), write)
        : askForPaths(parent, Asking::NewFile, tr("Export a table"), write, table, {tr("CSV (*.csv)")});
}

} // namespace fusebench
