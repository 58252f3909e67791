#include "ui/shell/panels.h"
#include "ui/state/workspace.h"

#include <QCheckBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QDir>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QProcess>
#include <QPushButton>

namespace fusebench {

void askToCapture(Workspace& workspace, QWidget* parent) {
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(QObject::tr("Capture"));
    auto* command = new QLineEdit;
    command->setObjectName("capture command");
    command->setPlaceholderText("python train.py --steps 10");
    auto* folder = new QLineEdit(QDir::currentPath());
    auto* snapshot = new QCheckBox(QObject::tr("Also record a memory snapshot"));
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* run = buttons->addButton(QObject::tr("Run"), QDialogButtonBox::AcceptRole);
    run->setEnabled(false);
    auto* form = new QFormLayout(dialog);
    form->addRow(new QLabel(QObject::tr(
        "This runs your command with PyTorch's dumps on, profiles some warm steps, and opens the result.")));
    form->addRow(QObject::tr("Command:"), command);
    form->addRow(QObject::tr("In folder:"), folder);
    form->addRow(QString(), snapshot);
    form->addRow(buttons);
    run->setDefault(true); // Only once it is in the dialog.
    QObject::connect(command, &QLineEdit::textChanged, run, [run](const QString& text) {
        run->setEnabled(!QProcess::splitCommand(text).isEmpty());
    });
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    QObject::connect(dialog, &QDialog::accepted, &workspace, [&workspace, command, folder, snapshot] {
        std::vector<std::string> words;
        for (const QString& word : QProcess::splitCommand(command->text())) {
            words.push_back(word.toStdString());
        }
        workspace.capture(words, folder->text().toStdString(), snapshot->isChecked());
    });
    dialog->open();
}

} // namespace fusebench
