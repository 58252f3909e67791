#include "ui/shell/main_window.h"

#include "ui/dialogs/dialogs.h"
#include "ui/pages/pages.h"
#include "ui/shell/menus.h"
#include "ui/shell/panels.h"
#include "ui/state/preferences.h"
#include "ui/state/workspace.h"
#include "ui/widgets/message_bar.h"
#include "ui/widgets/parts.h"

#include <QDockWidget>
#include <QDropEvent>
#include <QMimeData>
#include <QTabBar>

namespace fusebench {

MainWindow::MainWindow(Workspace& workspace) : workspace_(workspace), pages_(new QTabWidget) {
    setWindowTitle("Fusebench");
    setAcceptDrops(true);
    resize(1366, 768);
    auto* messages = new MessageBar;
    setCentralWidget(makeColumn({{makeTour(workspace), 0}, {messages, 0}, {pages_, 1}}));
    QList<QAction*> views = addPages();
    const auto addDock = [&](const QString& title, Qt::DockWidgetArea area, QWidget* widget) {
        auto* dock = new QDockWidget(title, this);
        dock->setObjectName(title.toLower() + " dock");
        dock->setWidget(widget);
        dock->setFeatures(QDockWidget::DockWidgetMovable | QDockWidget::DockWidgetClosable);
        addDockWidget(area, dock);
        views.push_back(dock->toggleViewAction());
        return dock;
    };
    resizeDocks({addDock(tr("Models"), Qt::LeftDockWidgetArea, makeNavigator(workspace)),
                 addDock(tr("Inspector"), Qt::RightDockWidgetArea, makeInspector(workspace))},
                {200, 270}, Qt::Horizontal);
    addDock(tr("Log"), Qt::BottomDockWidgetArea, makeLog(workspace, *this, *messages))->hide();
    addMenus(*this, workspace, views);

    // What went wrong before says nothing about new work.
    connect(&workspace.jobs(), &Jobs::started, messages, [messages](const QString& kind) {
        if (kind == measuringJob || kind.startsWith("import")) {
            messages->dismiss();
        }
    });
    connect(&workspace, &Workspace::answered, this,
            [this](const Reply& answer) { showAnswer(workspace_, this, answer); });
    connect(&workspace.selection(), &Selection::pageChanged, this, &MainWindow::followPage);
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        const auto document = workspace_.document();
        setWindowTitle(document ? toQt(document->report.graph.title()) + " – Fusebench" : "Fusebench");
        const bool hasOnlyTables =
            document && document->report.graph.id == 0 &&
            std::ranges::count(*document->report.imported, "steps", &ImportedTable::name) == 0;
        if (hasOnlyTables && workspace_.selection().place().page == "summary") {
            showPage("metrics/tables");
        }
    });
}

QList<QAction*> MainWindow::addPages() {
    pages_->setDocumentMode(true);
    QList<QAction*> views;
    for (const auto& [title, make] : {std::pair("Summary", &makeSummaryPage),
                                      {"Timeline", makeTimelinePage},
                                      {"Graph", makeGraphPage},
                                      {"Fusion", makeFusionPage},
                                      {"Kernels", makeKernelsPage},
                                      {"Tuning", makeTuningPage},
                                      {"Memory", makeMemoryPage},
                                      {"Metrics", makeMetricsPage},
                                      {"Results", makeResultsPage}}) {
        const QString name = QString(title).toLower();
        pages_->tabBar()->setTabData(pages_->addTab(make(workspace_), tr(title)), name);
        views.push_back(new QAction(tr(title), this));
        views.back()->setShortcut(tr("Ctrl+%1").arg(pages_->count()));
        connect(views.back(), &QAction::triggered, this, [this, name] { showPage(name); });
    }
    views.push_back(new QAction(this));
    views.back()->setSeparator(true);
    connect(pages_, &QTabWidget::currentChanged, this, [this](int page) {
        const QString name = pages_->tabBar()->tabData(page).toString();
        if (workspace_.selection().place().page.section('/', 0, 0) != name) {
            workspace_.selection().showPage(name);
        }
        pages_->currentWidget()->setFocus();
    });
    for (const QTabWidget* tabs : pages_->findChildren<QTabWidget*>()) {
        connect(tabs, &QTabWidget::currentChanged, this, &MainWindow::noteTab);
    }
    return views;
}

void MainWindow::showPage(const QString& name) {
    std::vector<std::string> names;
    for (int page = 0; page < pages_->count(); ++page) {
        names.push_back(pages_->tabBar()->tabData(page).toString().toStdString());
        for (const QWidget* part : pages_->widget(page)->findChildren<QWidget*>()) {
            if (part->objectName().endsWith(" tab")) {
                names.push_back(
                    (pages_->tabBar()->tabData(page).toString() + "/" + part->objectName().chopped(4))
                        .toStdString());
            }
        }
    }
    if (std::ranges::count(names, name.toLower().toStdString()) == 0) {
        throwNoMatch("page", {name.toStdString()}, names);
    }
    workspace_.selection().showPage(name.toLower());
}

/// A tab is opened once, so that the user can leave it.
void MainWindow::followPage() {
    const QString name = workspace_.selection().place().page;
    for (int page = 0; page < pages_->count(); ++page) {
        if (pages_->tabBar()->tabData(page) == name.section('/', 0, 0)) {
            if (QWidget* tab = pages_->widget(page)->findChild<QWidget*>(name.section('/', 1) + " tab")) {
                static_cast<QTabWidget*>(tab->parent()->parent())->setCurrentWidget(tab);
            }
            pages_->setCurrentIndex(page);
        }
    }
    if (name.contains('/')) {
        workspace_.selection().showPage(name.section('/', 0, 0));
    }
    noteTab();
}

void MainWindow::noteTab() {
    const auto* tabs = pages_->currentWidget()->findChild<QTabWidget*>();
    workspace_.selection().noteTab(tabs != nullptr ? tabs->currentWidget()->objectName().chopped(4) : "");
}

void MainWindow::restoreLayout() {
    const QSettings saved = preferences();
    restoreGeometry(saved.value("geometry").toByteArray());
    restoreState(saved.value("docks").toByteArray());
    for (QSplitter* splitter : findChildren<QSplitter*>()) {
        splitter->restoreState(saved.value("splitters/" + splitter->objectName()).toByteArray());
    }
    remembersLayout_ = true;
}

void MainWindow::closeEvent(QCloseEvent* /*event*/) {
    if (remembersLayout_) {
        QSettings saved = preferences();
        saved.setValue("geometry", saveGeometry());
        saved.setValue("docks", saveState());
        for (const QSplitter* splitter : findChildren<QSplitter*>()) {
            saved.setValue("splitters/" + splitter->objectName(), splitter->saveState());
        }
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    event->setAccepted(std::ranges::any_of(event->mimeData()->urls(), &QUrl::isLocalFile));
}

void MainWindow::dropEvent(QDropEvent* event) {
    std::vector<Path> paths;
    for (const QUrl& url : event->mimeData()->urls()) {
        if (url.isLocalFile()) {
            paths.emplace_back(url.toLocalFile().toStdString());
        }
    }
    if (!paths.empty()) {
        workspace_.openPaths(paths);
    }
}

} // namespace fusebench
