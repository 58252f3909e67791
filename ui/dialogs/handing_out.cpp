// Winners and plans for PyTorch, and tables and reports for people.
#include "core/workbench/applying.h"
#include "core/workbench/emitting.h"
#include "core/workbench/exporting.h"
#include "core/workbench/reporting.h"
#include "core/workbench/verifying.h"
#include "ui/dialogs/commands.h"
#include "ui/state/preferences.h"
#include "ui/state/what_ifs.h"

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
        new OptionForm(parent, tr("Apply"), "apply",
                       tr("Hands the winners among this model's Inductor kernels to PyTorch. It asks your "
                          "Python for its versions; updating the cache also executes its kernel modules."));
    form->add({"--output", "--best-config", "--cache-dir", "--undo", "--device", "--python"},
              {{"--python", workspace.tuneChoices().python.value_or("")}});
    form->ask(tr("Apply"), [=, &workspace] {
        const Arguments arguments = form->read(wholeModel(workspace));
        if (!arguments.apply.folder && !arguments.apply.bestConfig && !arguments.apply.undo) {
            throw InputError("Folder is needed");
        }
        rememberPython(workspace, arguments);
        startApplying(workspace, arguments.request, arguments.apply);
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
    auto* form = new OptionForm(parent, tr("Verify"), "verify",
                                tr("This runs your command, and shows whether the winners took and what they "
                                   "gain inside the model."));
    const TextField command =
        form->addText(tr("Command"), "python train.py", preferences().value("command").toString());
    form->add({"--chdir", "--module", "--steps", "--device"},
              {{"--chdir", rememberedFolder(workspace)}, {"--module", remembered("module")}});
    const auto place = addPlace(*form, workspace);
    form->ask(tr("Verify"), [=, &workspace] {
        required(command);
        Request request = wholeModel(workspace);
        const auto chosen = place(request);
        VerifyOptions options = form->read().verify;
        options.command = command.words();
        options.device = options.device ? options.device : chosen;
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
    auto* form = new OptionForm(parent, tr("Emit"), "emit",
                                tr("Writes this model's native plans, with their winners, as a Python "
                                   "package of PyTorch custom ops."));
    form->add({"--output", "--device", "--arch"});
    form->ask(tr("Emit"), [=, &workspace] {
        startCommand(workspace, "emit",
                     [request = wholeModel(workspace),
                      options = form->read({}, {"--output"}).emitting](const Job& job) {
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

void askToSaveTimeline(Workspace& workspace, QWidget* parent) {
    const auto write = [&workspace, request = wholeModel(workspace)](const std::vector<Path>& files) {
        startCommand(workspace, "timeline " + toQt(files[0].string()),
                     [request, file = files[0]](const Job& job) {
                         writeTimeline(request, file, job);
                         return Outcomes{{{}, tr("Wrote %1.").arg(toQt(file.string()))}};
                     });
    };
    askForPaths(parent, Asking::NewFile, tr("Save the step as a trace for Perfetto"), write,
                toQt(safeFileName(workspace.document()->report.graph.model)), {tr("Trace (*.json)")});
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
