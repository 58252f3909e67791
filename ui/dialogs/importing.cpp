// Opening files, and capturing a command.
#include "core/workbench/importing.h"

#include "ui/dialogs/commands.h"
#include "ui/state/preferences.h"

#include <QDir>
#include <QLineEdit>

namespace fusebench {

void askToOpen(Workspace& workspace, QWidget* parent, bool asFolder) {
    askForPaths(parent, asFolder ? Asking::Folder : Asking::Files,
                asFolder ? QObject::tr("Open a folder that has PyTorch's files in it")
                         : QObject::tr("Open dumps, traces, logs, profiles or archives"),
                [&workspace](const std::vector<Path>& paths) { workspace.openPaths(paths); });
}

void askToImport(Workspace& workspace, QWidget* parent) {
    auto* form = new FormDialog(
        parent, QObject::tr("Import as"),
        QObject::tr(
            "Nothing in the files is executed. A new run's label keeps them apart, for a comparison."));
    const TextField path =
        form->addPath(QObject::tr("Path"), Asking::Folder, QObject::tr("A file, folder or archive"));
    const TextField model = form->addText(QObject::tr("Model"), QObject::tr("The folder's name"));
    const TextField run = form->addText(QObject::tr("Run"), QObject::tr("The latest"));
    form->ask(QObject::tr("Import"), [=, &workspace] {
        workspace.open(Request{.paths = {required(path)}, .modelName = model.given(), .run = run.given()});
    });
}

void askToCapture(Workspace& workspace, QWidget* parent) {
    auto* form = new FormDialog(parent, QObject::tr("Capture"),
                                QObject::tr("This runs your command with PyTorch's dumps on, profiles some "
                                            "warm steps, and opens the result."));
    const TextField command = form->addText(QObject::tr("Command"), "python train.py --steps 10",
                                            preferences().value("command").toString());
    const TextField folder = form->addPath(QObject::tr("In folder"), Asking::Folder, {},
                                           preferences().value("folder", QDir::currentPath()).toString());
    const TextField model = form->addText(QObject::tr("Model"), QObject::tr("The script's name"));
    const TextField run =
        form->addText(QObject::tr("Run"), QObject::tr("A new one; the label of an earlier one adds to that"));
    const TextField steps =
        form->addText(QObject::tr("Steps to profile"), QString::number(CaptureOptions().profiledSteps));
    const TextField keep =
        form->addPath(QObject::tr("Keep the dumps in"), Asking::Folder, QObject::tr("They are not kept"));
    QCheckBox* profiles = form->addCheck(QObject::tr("Profile"), true);
    QCheckBox* snapshot = form->addCheck(QObject::tr("Record a memory snapshot"));
    const auto place = addPlace(*form, workspace);
    form->ask(QObject::tr("Run"), [=, &workspace] {
        required(command);
        Request request{.modelName = model.given(), .run = run.given()};
        const auto device = place(request);
        CaptureOptions options{command.words(), profiles->isChecked(), snapshot->isChecked(),
                               steps.number().value_or(CaptureOptions().profiledSteps), folder.given()};
        if (workspace.jobs().isRunning(measuringJob)) {
            throw InputError("something is being measured; wait for it, or press Stop");
        }
        preferences().setValue("command", command.edit->text());
        preferences().setValue("folder", folder.edit->text());
        workspace.leaveDemo();
        request.database = workspace.database();
        workspace.jobs().start(
            measuringJob, [&workspace, options, request, device,
                           kept = std::optional<Path>(keep.given())](const Job& job) mutable {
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
