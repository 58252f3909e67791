// The window: pages between the navigator and the inspector, with the actions above and the log below.
#pragma once

#include <QMainWindow>

class QTabWidget;
class QToolBar;

namespace fusebench {

class MessageBar;
class Workspace;

class MainWindow : public QMainWindow {
public:
    explicit MainWindow(Workspace& workspace);

    /// By its title, in any case. Throws InputError if there is no such page.
    void showPage(const QString& name);

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void addPanels();
    void addFileActions(QToolBar* bar);
    void addPlanActions(QToolBar* bar);
    void addLog();
    void open(const QStringList& paths);
    void askForSettings();

    Workspace& workspace_;
    QTabWidget* pages_;
    MessageBar* messages_;
    QMenu* viewMenu_;
    std::vector<QAction*> needDocument_;
};

} // namespace fusebench
