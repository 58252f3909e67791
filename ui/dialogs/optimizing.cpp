// Timing the user's command without a change, and with it.
#include "core/cluster/host_connector.h"
#include "ui/dialogs/commands.h"
#include "ui/state/preferences.h"

#include <QLineEdit>

namespace fusebench {
namespace {

/// The UUIDs of the chosen GPUs on the first one's host, as CUDA_VISIBLE_DEVICES takes them.
std::string chosenGpus(Workspace& workspace) {
    const TuneChoices& choices = workspace.tuneChoices();
    if (!choices.launcher.command.empty()) {
        return ""; // Its next job may get others.
    }
    std::vector<std::string> uuids;
    for (const DeviceInfo& device : workspace.devices().devices) {
        if (contains(choices.devices, device.name) && !device.target.isCpu() &&
            Address::parse(device.name).host == Address::parse(choices.devices[0]).host) {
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
            "This runs your command three times, on the toolbar's GPUs and their host: as it is, with the "
            "change, and as it is again. It ends each run once its steps are timed."));
    const TextField command =
        form->addText(QObject::tr("Command"), "python train.py", preferences().value("command").toString());
    form->add({"--chdir", "--with", "--steps", "--budget", "--run"},
              {{"--chdir", rememberedFolder(workspace)}, {"--with", setting.toStdString()}});
    form->ask(QObject::tr("Run"), [=, &workspace] {
        required(command);
        const Arguments arguments = form->read();
        OptimizeOptions options = arguments.optimize;
        options.command = command.words();
        options.gpus = chosenGpus(workspace);
        options.isWatched = true;
        if (workspace.jobs().isRunning(measuringJob)) {
            throw InputError("something is being measured; wait for it, or press Stop");
        }
        preferences().setValue("command", command.edit->text());
        rememberFolder(workspace, options.workingFolder);
        workspace.leaveDemo();
        Request request = arguments.request;
        request.database = workspace.database();
        if (isElsewhere(workspace.tuneChoices())) {
            options.device = deviceOf(workspace);
            request.launcher = workspace.tuneChoices().launcher;
        }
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
