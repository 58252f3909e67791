// What the dialogs share.
#pragma once

#include "core/support/text.h"
#include "ui/dialogs/dialogs.h"
#include "ui/dialogs/option_form.h"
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

/// A text that was kept in the preferences.
std::string remembered(const char* name, const QString& otherwise = {});

/// Keeps the user's Python for later commands, and returns it.
std::optional<std::string> rememberPython(Workspace& workspace, const Arguments& arguments);

/// The first chosen device. Throws InputError if that is the replay.
std::string deviceOf(Workspace& workspace);
/// Throws InputError if it is blank.
std::string required(const TextField& field);

/// Whether the toolbar's device is reached by ssh or through a launcher.
bool isElsewhere(const TuneChoices& choices);

/// Where a user's command last ran. Other hosts have a folder of their own, at first their home.
std::string rememberedFolder(Workspace& workspace);
void rememberFolder(Workspace& workspace, const std::optional<Path>& folder);

/// Asks whether a user's command runs on the toolbar's device. If so, the answer is that device, and the
/// request gets the launcher.
std::function<std::optional<std::string>(Request&)> addPlace(FormDialog& form, Workspace& workspace);

} // namespace fusebench
