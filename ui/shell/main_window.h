// The window: pages between the navigator and the inspector, with the actions above and the log below.
#pragma once

#include <QMainWindow>

class QTabWidget;

namespace fusebench {

class Workspace;

class MainWindow : public QMainWindow {
public:
    explicit MainWindow(Workspace& workspace);

    /// By its title in any case, maybe with one of its tabs, as in "kernels/roofline". Throws InputError if
    /// there is no such page.
    void showPage(const QString& name);
    /// As it was when last closed. From then on, closing saves it.
    void restoreLayout();

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    QList<QAction*> addPages();
    void followPage();
    void noteTab();

    Workspace& workspace_;
    QTabWidget* pages_;
    bool remembersLayout_ = false;
};

} // namespace fusebench
