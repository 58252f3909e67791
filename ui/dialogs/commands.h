// What the dialogs share.
#pragma once

#include "core/support/text.h"
#include "ui/dialogs/dialogs.h"
#include "ui/state/workspace.h"
#include "ui/widgets/form_dialog.h"

#include <QCheckBox>

namespace fusebench {

struct Outcomes {
    Reply answer; ///< With no title, its text goes to the status bar.
    std::vector<std::string> failures;
    std::optional<Origin> shows;
};

/// Afterwards the open graph is read again. Throws InputError while another job of a measuring `kind` runs.
void startCommand(Workspace& workspace, const QString& kind, const std::function<Outcomes(const Job&)>& work);

/// The field for the user's Python, which is remembered. Call the result when the form is accepted.
std::function<std::optional<std::string>()> addPython(FormDialog& form, Workspace& workspace);
/// The first chosen device. Throws InputError if that is the replay.
std::string deviceOf(Workspace& workspace);
/// Throws InputError if it is blank.
std::string required(const TextField& field);

/// Asks whether a user's command runs on the toolbar's device. If so, the answer is that device, and the
/// request gets the launcher.
std::function<std::optional<std::string>(Request&)> addPlace(FormDialog& form, Workspace& workspace);

} // namespace fusebench
