// A form whose fields are a command's options.
#pragma once

#include "core/workbench/options.h"
#include "ui/widgets/form_dialog.h"

namespace fusebench {

class OptionForm : public FormDialog {
public:
    /// By flag. That of a switch that is on is not empty.
    using Texts = std::map<std::string, std::string>;

    OptionForm(QWidget* parent, const QString& title, const std::string& command, const QString& about)
        : FormDialog(parent, title, about), command_(commandNamed(command)) {}

    void add(const std::vector<std::string>& flags, const Texts& texts = {});
    Texts texts() const;
    /// Throws InputError, with the field's label, if a text does not fit or a needed one is blank.
    Arguments read(const Request& request = {}, const std::vector<std::string>& needed = {}) const;

private:
    const Command& command_;
    std::map<std::string, std::function<std::string()>> fields_;
};

} // namespace fusebench
