// A dialog that asks for a command's options. It does not wait, and deletes itself.
#pragma once

#include "ui/widgets/parts.h"

#include <QDialog>
#include <optional>

class QCheckBox;
class QFormLayout;
class QLineEdit;

namespace fusebench {

/// One line of a form. It is valid while the dialog is.
struct TextField {
    QLineEdit* edit = nullptr;

    std::string text() const;
    /// Nothing if it is blank.
    std::optional<std::string> given() const;
    /// Split as a shell would.
    std::vector<std::string> words() const;
};

class FormDialog : public QDialog {
public:
    FormDialog(QWidget* parent, const QString& title, const QString& about);

    /// A field's object name is its label. `hint` says what a blank means.
    TextField addText(const QString& label, const QString& hint = {}, const QString& text = {});
    TextField addPath(const QString& label, Asking what, const QString& hint = {}, const QString& text = {});
    QCheckBox* addCheck(const QString& label, bool isOn = false);

    /// If `act` throws InputError, the dialog stays, and says why.
    void ask(const QString& verb, const std::function<void()>& act);

private:
    QFormLayout* form_;
};

} // namespace fusebench
