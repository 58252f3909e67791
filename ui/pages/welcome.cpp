// What a first start offers.
#include "core/support/text.h"
#include "ui/dialogs/dialogs.h"
#include "ui/pages/pages.h"
#include "ui/state/preferences.h"
#include "ui/state/workspace.h"
#include "ui/widgets/parts.h"

#include <QGridLayout>

namespace fusebench {

QWidget* makeWelcome(Workspace& workspace) {
    const auto tr = [](const char* text) { return QObject::tr(text); };
    auto* page = new QWidget;
    page->setObjectName("welcome");
    auto* grid = new QGridLayout(page);
    grid->setSpacing(12);
    QLabel* title = makeHeading(tr("See where your step goes, and make it faster"));
    QFont large = title->font();
    large.setPointSizeF(large.pointSizeF() * 1.6);
    title->setFont(large);
    grid->setRowStretch(0, 2);
    grid->addWidget(title, 1, 1, 1, 2);
    const auto add = [&](const char* name, const QString& button, const QString& about,
                         const std::function<void()>& action) {
        const int row = grid->rowCount();
        grid->addWidget(makeButton(name, button, action), row, 1);
        grid->addWidget(makeNote({}, about), row, 2);
    };
    add("sample demo", tr("Tour of a Llama step"),
        tr("A training step, recorded on a GPU. It needs no GPU and no Python here."),
        [&workspace] { workspace.openDemo(); });
    add("sample small", tr("A small sample"), tr("RMSNorm with its backward, to tune on this machine."),
        [&workspace] {
            try {
                workspace.openPaths({sampleFolder("rms_norm")});
            } catch (const InputError& error) {
                Q_EMIT workspace.jobs().failed(error.what());
            }
        });
    add("welcome capture", tr("Capture…"), tr("Runs your script, unchanged, and opens what it compiled."),
        [&workspace, page] { askToCapture(workspace, page); });
    add("welcome open", tr("Open a folder…"),
        tr("Such as torch_compile_debug. Traces, logs, profiles, snapshots and archives can be dropped here "
           "too."),
        [&workspace, page] { askToOpen(workspace, page, true); });
    constexpr int mostRecent = 5;
    for (const QString& recent : preferences().value("recent").toStringList().mid(0, mostRecent)) {
        const Path path = recent.toStdString();
        add("welcome recent", asMenuText(toQt(shortened(path.filename().string(), 28))),
            tr("Recently opened: %1").arg(recent), [&workspace, path] { workspace.openPaths({path}); });
    }
    grid->setRowStretch(grid->rowCount(), 3);
    grid->setColumnStretch(0, 1);
    grid->setColumnStretch(2, 5);
    grid->setColumnStretch(3, 1);
    return page;
}

} // namespace fusebench
