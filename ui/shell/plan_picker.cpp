#include "ui/shell/panels.h"
#include "ui/state/workspace.h"

#include <QComboBox>

namespace fusebench {

QWidget* makePlanPicker(Workspace& workspace) {
    auto* picker = new QComboBox;
    picker->setObjectName("plan");
    picker->addItems({QObject::tr("Native plan"), QObject::tr("Inductor's plan")}); // In the order of Origin.
    picker->setToolTip(QObject::tr("Inductor's plan is what your model ran. The native one is what Fusebench "
                                   "makes of the same graph. Tune works on the one shown."));
    picker->setCurrentIndex(static_cast<int>(Origin::Inductor));
    picker->setEnabled(false);
    QObject::connect(picker, &QComboBox::activated, &workspace,
                     [&workspace](int index) { workspace.preferOrigin(static_cast<Origin>(index)); });
    QObject::connect(&workspace, &Workspace::documentChanged, picker, [picker, &workspace] {
        const auto document = workspace.document();
        picker->setCurrentIndex(static_cast<int>(document ? document->plan().origin : Origin::Inductor));
        picker->setEnabled(document && document->hasInductorPlan && document->canCompile());
    });
    return picker;
}

} // namespace fusebench
