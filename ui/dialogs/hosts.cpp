// Devices on other hosts.
#include "core/cluster/host_connector.h"
#include "ui/dialogs/commands.h"
#include "ui/state/preferences.h"

#include <QLineEdit>

namespace fusebench {

void askForHosts(Workspace& workspace, QWidget* parent) {
    const auto tr = [](const char* text) { return QObject::tr(text); };
    auto* form = new OptionForm(
        parent, tr("Other hosts"), "tune",
        tr("Each needs fusebench-worker. Your own ssh connects, with your keys and jump "
           "hosts. With a launcher, workers queue through it, on the first host if one is given."));
    const TextField names =
        form->addText(tr("Hosts"), "node1 user@node2:2222", toQt(remembered("remote/Hosts")));
    const auto keyOf = [](const std::string& flag) {
        return "remote/" + commandNamed("tune").option(flag).label;
    };
    for (const char* flag : {"--launcher", "--workers", "--worker-program"}) {
        form->add({flag}, {{flag, remembered(keyOf(flag).c_str())}});
    }
    form->ask(tr("Connect"), [=, &workspace] {
        std::vector<std::string> hosts;
        for (const std::string& name : names.words()) {
            hosts.push_back(Address::parse(name.starts_with("ssh://") ? name : "ssh://" + name).host);
        }
        TuneChoices& choices = workspace.tuneChoices();
        Launcher launcher = form->read().request.launcher;
        launcher.workers = launcher.command.empty() ? 1 : launcher.workers;
        if (!launcher.command.empty() || !choices.launcher.command.empty()) {
            choices.devices = {hosts.empty() ? "auto" : hosts[0]};
        }
        choices.launcher = launcher;
        preferences().setValue("remote/Hosts", names.edit->text());
        for (const auto& [flag, text] : form->texts()) {
            preferences().setValue(toQt(keyOf(flag)), toQt(text));
        }
        workspace.findDevices(launcher.command.empty() ? hosts : std::vector<std::string>());
    });
}

} // namespace fusebench
