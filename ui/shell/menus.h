// Every command of the window, in its menus and its toolbar.
#pragma once

#include <QList>

class QAction;
class QMainWindow;

namespace fusebench {

class Workspace;

/// `views` switch pages, and show or hide panels.
void addMenus(QMainWindow& window, Workspace& workspace, const QList<QAction*>& views);

} // namespace fusebench
