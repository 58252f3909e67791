// What heads the inspector: the selected finding, module or call, in the user's words.
#pragma once

#include "ui/state/step.h"
#include "ui/state/workspace.h"

#include <QPalette>

namespace fusebench {

/// The selected one, or else the first that is about the selected call.
std::optional<int> findingInFocus(const Step& step, const Document& document, const Focus& focus);

/// As HTML, in which all that comes from users' files is escaped. Its one link is "#evidence".
QString describeVerdict(const Step& step, const Document& document, const Focus& focus,
                        const QPalette& palette);

} // namespace fusebench
