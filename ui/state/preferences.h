// What the window remembers from one start to the next.
#pragma once

#include <QSettings>

namespace fusebench {

inline QSettings preferences() {
    return QSettings("fusebench", "window");
}

} // namespace fusebench
