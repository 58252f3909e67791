#include "ui/widgets/form_dialog.h"

#include "core/support/error.h"
#include "core/support/shell.h"
#include "ui/state/strings.h"

#include <QCheckBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>

namespace fusebench {
namespace {

QLineEdit* makeEdit(const QString& label, const QString& hint, const QString& text) {
    auto* edit = new QLineEdit(text);
    edit->setObjectName(label);
    edit->setPlaceholderText(hint);
    return edit;
}

} // namespace

std::string TextField::text() const {
    return edit->text().trimmed().toStdString();
}

std::optional<std::string> TextField::given() const {
    return text().empty() ? std::nullopt : std::optional(text());
}

std::vector<std::string> TextField::words() const {
    return splitWords(edit->text().toStdString());
}

FormDialog::FormDialog(QWidget* parent, const QString& title, const QString& about)
    : QDialog(parent->window()), form_(new QFormLayout(this)) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(title);
    setMinimumWidth(85 * fontMetrics().averageCharWidth());
    form_->addRow(makeNote({}, about));
}

TextField FormDialog::addText(const QString& label, const QString& hint, const QString& text) {
    QLineEdit* edit = makeEdit(label, hint, text);
    form_->addRow(label + ":", edit);
    return {edit};
}

TextField FormDialog::addPath(const QString& label, Asking what, const QString& hint, const QString& text) {
    QLineEdit* edit = makeEdit(label, hint, text);
    const auto browse = [edit, what, label] {
        askForPaths(edit, what, label,
                    [edit](const std::vector<Path>& paths) { edit->setText(toQt(paths[0].string())); });
    };
    form_->addRow(label + ":", makeRow({{edit, 1}, {makeButton({}, tr("Browse…"), browse), 0}}));
    return {edit};
}

QCheckBox* FormDialog::addCheck(const QString& label, bool isOn) {
    auto* box = new QCheckBox(asMenuText(label));
    box->setObjectName(label);
    box->setChecked(isOn);
    form_->addRow(QString(), box);
    return box;
}

void FormDialog::ask(const QString& verb, const std::function<void()>& act) {
    QLabel* complaint = makeNote("complaint");
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* accept = buttons->addButton(verb, QDialogButtonBox::AcceptRole);
    accept->setObjectName("accept");
    form_->addRow(complaint);
    form_->addRow(buttons);
    accept->setDefault(true); // Only once it is in the dialog.
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this, act, complaint] {
        try {
            act();
            QDialog::accept();
        } catch (const InputError& error) {
            complaint->setText(tr("Error: %1.").arg(error.what()));
        }
    });
    resize(minimumWidth(), heightForWidth(minimumWidth()));
    open();
}

} // namespace fusebench
