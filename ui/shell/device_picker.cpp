#include "core/support/containers.h"
#include "core/support/text.h"
#include "ui/shell/panels.h"
#include "ui/state/workspace.h"

#include <QMenu>
#include <QToolButton>

namespace fusebench {
namespace {

/// A lone ampersand would become a shortcut.
QString menuText(const std::string& text) {
    return QString::fromStdString(text).replace('&', "&&");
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
        for (const DeviceInfo& device : present.devices) {
            QAction* action = menu()->addAction(
                menuText(device.name + ": " + device.model + ", " + formatBytes(device.memoryBytes)));
            action->setCheckable(true);
            action->setData(QString::fromStdString(device.name));
            connect(action, &QAction::triggered, this,
                    [this, name = device.name](bool on) { toggle(name, on); });
        }
        if (!present.whyNoGpu.empty()) {
            menu()->addAction(menuText("No GPU: " + present.whyNoGpu))->setEnabled(false);
        }
        showChoice();
    }

    /// At least one stays chosen. The CPU is much slower than any GPU, so it goes with none.
    void toggle(const std::string& name, bool on) {
        auto& chosen = workspace_.tuneChoices().devices;
        if (on) {
            std::erase_if(chosen, [&](const std::string& other) { return name == "cpu" || other == "cpu"; });
            chosen.push_back(name);
        } else if (chosen.size() > 1) {
            std::erase(chosen, name);
        }
        showChoice();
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
