#include "core/cluster/host_connector.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "ui/dialogs/dialogs.h"
#include "ui/shell/panels.h"
#include "ui/state/workspace.h"

#include <QMenu>
#include <QToolButton>

namespace fusebench {
namespace {

QString menuText(const std::string& text) {
    return asMenuText(toQt(text));
}

std::string describe(const DeviceInfo& device) {
    const GpuState& state = device.state;
    std::vector<std::string> parts{device.model,
                                   (state.usedBytes ? formatBytes(*state.usedBytes) + " used of " : "") +
                                       formatBytes(device.memoryBytes)};
    if (state.load) {
        parts.push_back("load " + readableText(Unit::Percent, *state.load));
    }
    parts.push_back(state.processes.empty() ? "" : "running " + shortened(join(state.processes, ", "), 60));
    parts.push_back(state.throttling.empty() ? "" : "throttled by " + state.throttling);
    parts.push_back(device.target.isCpu() ? "" : device.uuid);
    std::erase(parts, "");
    return join(parts, ", ");
}

class DevicePicker : public QToolButton {
public:
    explicit DevicePicker(Workspace& workspace) : workspace_(workspace) {
        setObjectName("devices");
        setText(tr("Looking for devices…"));
        setToolTip(tr("The devices to tune on. GPUs of one model share the kernels."));
        setPopupMode(InstantPopup);
        setMenu(new QMenu(this));
        connect(&workspace, &Workspace::devicesChanged, this, &DevicePicker::fill);
    }

private:
    void fill() {
        menu()->clear();
        const ListReply& present = workspace_.devices();
        const auto add = [this](const std::string& name, const std::string& about) {
            QAction* action = menu()->addAction(menuText(name + ": " + about));
            action->setCheckable(true);
            action->setData(toQt(name));
            connect(action, &QAction::triggered, this, [this, name](bool on) { toggle(name, on); });
        };
        if (const auto& recording = workspace_.recording()) {
            add(replayDevice, "the trials of " + recording->deviceModel + ", " + recording->date);
        }
        for (const DeviceInfo& device : present.devices) {
            add(device.name, describe(device));
        }
        if (!present.whyNoGpu.empty()) {
            menu()->addAction(menuText("No GPU: " + present.whyNoGpu))->setEnabled(false);
        }
        menu()->addSeparator();
        menu()->addAction(tr("Other hosts…"), this, [this] { askForHosts(workspace_, this); });
        menu()->addAction(tr("Look again"), this, [this] {
            std::vector<std::string> hosts;
            for (const DeviceInfo& device : workspace_.devices().devices) {
                addOnce(hosts, Address::parse(device.name).host);
            }
            std::erase(hosts, "");
            workspace_.findDevices(hosts);
        });
        showChoice();
    }

    /// At least one stays chosen. The CPU is much slower than any GPU, so it goes with none, and nor does a
    /// replay.
    void toggle(const std::string& name, bool on) {
        auto& chosen = workspace_.tuneChoices().devices;
        if (on) {
            std::erase_if(chosen, [&](const std::string& other) {
                return namesCpu(name) != namesCpu(other) || name == replayDevice || other == replayDevice ||
                       std::ranges::count(workspace_.devices().devices, other, &DeviceInfo::name) == 0;
            });
            chosen.push_back(name);
            Launcher& launcher = workspace_.tuneChoices().launcher;
            launcher = {.workerProgram = launcher.workerProgram};
        } else if (chosen.size() > 1) {
            std::erase(chosen, name);
        }
        showChoice();
        Q_EMIT workspace_.resultsChanged(); // Tune's button says whether it will replay.
    }

    void showChoice() {
        const auto& chosen = workspace_.tuneChoices().devices;
        for (QAction* action : menu()->actions()) {
            action->setChecked(contains(chosen, action->data().toString().toStdString()));
        }
        const Launcher& launcher = workspace_.tuneChoices().launcher;
        const std::string names = launcher.command.empty()
                                      ? join(chosen, ", ")
                                      : counted(launcher.workers, "worker") + " by " + launcher.command[0];
        setText(tr("Device: %1  ").arg(names.empty() ? tr("none") : menuText(shortened(names, 32))));
    }

    Workspace& workspace_;
};

} // namespace

QWidget* makeDevicePicker(Workspace& workspace) {
    return new DevicePicker(workspace);
}

} // namespace fusebench
