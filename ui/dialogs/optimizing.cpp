// Timing the user's command without a change, and with it.
#include "ui/dialogs/commands.h"
#include "ui/state/preferences.h"

#include <QDir>
#include <QLineEdit>

namespace fusebench {
namespace {

/// The UUIDs of this host's chosen GPUs, as CUDA_VISIBLE_DEVICES takes them.
std::string chosenGpus(Workspace& workspace) {
    std::vector<std::string> uuids;
    const auto& chosen = workspace.tuneChoices().devices;
    for (const DeviceInfo& device : workspace.devices().devices) {
        if (contains(chosen, device.name) && device.name.starts_with("cuda:")) {
            uuids.push_back(device.uuid);
        }
    }
    return join(uuids, ",");
}

} // namespace

void askToOptimize(Workspace& workspace, QWidget* parent, const QString& setting) {
    auto* form = new OptionForm(
        parent, QObject::tr("Optimize"), "optimize",
        QObject::tr(
            "This runs your command three times on this host, on the toolbar's GPUs: as it is, with the "
            "change, and as it is again. It ends each run once its steps are timed."));
    const TextField command =
        form->addText(QObject::tr("Command"), "python train.py", preferences().value("command").toString());
    form->add({"--chdir", "--with", "--steps", "--budget", "--run"},
              {{"--chdir", remembered("folder", QDir::currentPath())}, {"--with", setting.toStdString()}});
    form->ask(QObject::tr("Run"), [=, &workspace] {
        required(command);
        const Arguments arguments = form->read();
        OptimizeOptions options = arguments.optimize;
        options.command = command.words();
        options.gpus = chosenGpus(workspace);
        if (workspace.jobs().isRunning(measuringJob)) {
            throw InputError("something is being measured; wait for it, or press Stop");
        }
        preferences().setValue("command", command.edit->text());
        preferences().setValue("folder", toQt(options.workingFolder.value_or("").string()));
        workspace.leaveDemo();
        Request request = arguments.request;
        request.database = workspace.database();
        request.run = request.run.value_or(newRunLabel(Database(request.database, Database::Access::Read)));
        workspace.jobs().start(measuringJob, [&workspace, options, request](const Job& job) mutable {
            options.onOutput = [&](std::string_view text) { job.progress(toValidUtf8(trim(text))); };
            optimize(request, options, job);
            return workspace.listGraphsAndStay(request.database);
        });
        Q_EMIT workspace.optimizing(toQt(request.run.value()));
        workspace.selection().showPage("results");
    });
}

} // namespace fusebench
