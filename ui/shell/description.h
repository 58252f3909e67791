// The inspector's text.
#pragma once

#include "ui/state/workspace.h"

#include <QPalette>

namespace fusebench {

/// As HTML, in which all that comes from users' files is escaped.
QString describeFocus(const Document& document, const Focus& focus, const QPalette& palette);
/// Where one of its links leads.
Focus focusOfLink(const Document& document, const QString& link);

} // namespace fusebench
