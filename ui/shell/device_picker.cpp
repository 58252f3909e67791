#include "core/support/containers.h"
#include "core/support/text.h"
#include "ui/shell/panels.h"
#include "ui/state/workspace.h"

#include <QMenu>
#include <QToolButton>

namespace fusebench {
namespace {

QString menuText(const std::string& text) {
    return asMenuText(toQt(text));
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
            add(device.name, device.model + ", " + formatBytes(device.memoryBytes));
        }
        if (!present.whyNoGpu.empty()) {
            menu()->addAction(menuText("No GPU: " + present.whyNoGpu))->setEnabled(false);
        }
        showChoice();
    }

    /// At least one stays chosen. The CPU is much slower than any GPU, so it goes with none, and nor does a
    /// replay.
    void toggle(const std::string& name, bool on) {
        auto& chosen = workspace_.tuneChoices().devices;
        if (on) {
            std::erase_if(chosen, [&](const std::string& other) {
                return name == "cpu" || other == "cpu" || name == replayDevice || other == replayDevice;
            });
            chosen.push_back(name);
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
        setText(tr("Device: %1  ").arg(chosen.empty() ? tr("none") : menuText(join(chosen, ", "))));
    }

    Workspace& workspace_;
};

} // namespace

QWidget* makeDevicePicker(Workspace& workspace) {
    return new DevicePicker(workspace);
}

} // namespace fusebench
