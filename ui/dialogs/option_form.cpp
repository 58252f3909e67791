#include "ui/dialogs/option_form.h"

#include "ui/state/strings.h"

#include <QCheckBox>
#include <QLineEdit>

namespace fusebench {

void OptionForm::add(const std::vector<std::string>& flags, const Texts& texts) {
    const std::map<std::string, Asking> paths{
        {"FILE", Asking::File}, {"NEW_FILE", Asking::NewFile}, {"DIR", Asking::Folder}, {"", Asking::Folder}};
    for (const std::string& flag : flags) {
        const Option& option = command_.option(flag);
        const QString label = toQt(option.label);
        const QString text = texts.contains(flag) ? toQt(texts.at(flag)) : "";
        if (option.form == Option::Form::Switch) {
            QCheckBox* box = addCheck(label, !text.isEmpty());
            box->setToolTip(asTip(toQt(option.help)));
            fields_[flag] = [box] { return box->isChecked() ? "on" : ""; };
            continue;
        }
        const QString hint = toQt(option.byDefault.empty() ? option.help : "Default: " + option.byDefault);
        const TextField field = paths.contains(option.value)
                                    ? addPath(label, paths.at(option.value), hint, text)
                                    : addText(label, hint, text);
        field.edit->setToolTip(asTip(toQt(option.help)));
        fields_[flag] = [field] { return field.text(); };
    }
}

OptionForm::Texts OptionForm::texts() const {
    Texts all;
    for (const auto& [flag, text] : fields_) {
        all[flag] = text();
    }
    return all;
}

Arguments OptionForm::read(const Request& request, const std::vector<std::string>& needed) const {
    Arguments arguments{.request = request};
    for (const auto& [flag, text] : texts()) {
        const Option& option = command_.option(flag);
        if (!text.empty()) {
            option.take(arguments, {option.label, text});
        } else if (option.isRequired || contains(needed, flag)) {
            throw InputError(option.label + " is needed");
        }
    }
    return arguments;
}

} // namespace fusebench
