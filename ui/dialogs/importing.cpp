// Opening files, and capturing a command.
#include "core/workbench/capturing.h"

#include "ui/dialogs/commands.h"
#include "ui/state/preferences.h"

#include <QLineEdit>

namespace fusebench {

void askToOpen(Workspace& workspace, QWidget* parent, bool asFolder) {
    askForPaths(parent, asFolder ? Asking::Folder : Asking::Files,
                asFolder ? QObject::tr("Open a folder that has PyTorch's files in it")
                         : QObject::tr("Open dumps, traces, logs, profiles or archives"),
                [&workspace](const std::vector<Path>& paths) { workspace.openPaths(paths); });
}

void askToImport(Workspace& workspace, QWidget* parent) {
    auto* form = new OptionForm(
        parent, QObject::tr("Import as"), "import",
        QObject::tr(
            "Nothing in the files is executed. A new run's label keeps them apart, for a comparison."));
    form->add({"PATH", "--name", "--run"});
    form->ask(QObject::tr("Import"), [=, &workspace] { workspace.open(form->read().request); });
}

void askToCapture(Workspace& workspace, QWidget* parent) {
    auto* form = new OptionForm(parent, QObject::tr("Capture"), "capture",
                                QObject::tr("This runs your command with PyTorch's dumps on, profiles some "
                                            "warm steps, and opens the result."));
    const TextField command = form->addText(QObject::tr("Command"), "python train.py --steps 10",
                                            preferences().value("command").toString());
    form->add(
        {"--chdir", "--name", "--run", "--steps", "--keep", "--exit", "--no-profile", "--memory-snapshot"},
        {{"--chdir", rememberedFolder(workspace)}});
    const auto place = addPlace(*form, workspace);
    form->ask(QObject::tr("Run"), [=, &workspace] {
        required(command);
        const Arguments arguments = form->read();
        Request request = arguments.request;
        const auto device = place(request);
        CaptureOptions options = arguments.capture;
        options.command = command.words();
        if (workspace.jobs().isRunning(measuringJob)) {
            throw InputError("something is being measured; wait for it, or press Stop");
        }
        preferences().setValue("command", command.edit->text());
        rememberFolder(workspace, options.workingFolder);
        workspace.leaveDemo();
        request.database = workspace.database();
        workspace.jobs().start(measuringJob, [&workspace, options, request, device,
                                              kept = arguments.keep](const Job& job) mutable {
            options.onOutput = [&](std::string_view text) { job.progress(toValidUtf8(trim(text))); };
            const CaptureReport report = capture(request, options, kept, device, job);
            if (report.status != 0) {
                job.warn(options.command.at(0) + " ended with status " + std::to_string(report.status) +
                         "; its output is in the log");
            }
            return workspace.listGraphsAndShow(request.database, report.imported.graphs);
        });
    });
}

} // namespace fusebench
