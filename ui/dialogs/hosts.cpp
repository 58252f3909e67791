// Devices on other hosts.
#include "core/cluster/host_connector.h"
#include "core/support/shell.h"
#include "ui/dialogs/commands.h"
#include "ui/state/preferences.h"

#include <QLineEdit>

namespace fusebench {

void askForHosts(Workspace& workspace, QWidget* parent) {
    const auto tr = [](const char* text) { return QObject::tr(text); };
    auto* form = new FormDialog(
        parent, tr("Other hosts"),
        tr("Each needs fusebench-worker. Your own ssh connects, with your keys and jump "
           "hosts. With a launcher, workers queue through it, on the first host if one is given."));
    const auto add = [&](const char* label, const char* hint) {
        return form->addText(tr(label), tr(hint), preferences().value(QString("remote/") + label).toString());
    };
    const std::array fields{add("Hosts", "node1 user@node2:2222"), add("Launcher", "srun --gres=gpu:1"),
                            add("Workers", "1"),
                            add("Worker program", "fusebench-worker, from the PATH there")};
    form->ask(tr("Connect"), [fields, &workspace] {
        std::vector<std::string> hosts;
        for (const std::string& name : fields[0].words()) {
            hosts.push_back(Address::parse(name.starts_with("ssh://") ? name : "ssh://" + name).host);
        }
        TuneChoices& choices = workspace.tuneChoices();
        Launcher launcher{splitWords(fields[1].text()), std::min(fields[2].number().value_or(1), 256),
                          fields[3].given()};
        launcher.workers = launcher.command.empty() ? 1 : launcher.workers;
        if (!launcher.command.empty() || !choices.launcher.command.empty()) {
            choices.devices = {hosts.empty() ? "auto" : hosts[0]};
        }
        choices.launcher = launcher;
        for (const TextField& field : fields) {
            preferences().setValue("remote/" + field.edit->objectName(), field.edit->text());
        }
        workspace.findDevices(launcher.command.empty() ? hosts : std::vector<std::string>());
    });
}

} // namespace fusebench
