// The inspector's text.
#pragma once

#include "ui/state/workspace.h"

#include <QPalette>

namespace fusebench {

/// As HTML, in which all that comes from users' files is escaped. It leaves the call's time to a verdict
/// above it.
QString describeFocus(const Document& document, const Focus& focus, const QPalette& palette,
                      bool followsVerdict);
/// Where one of its links leads.
Focus focusOfLink(const Document& document, const QString& link);

} // namespace fusebench
