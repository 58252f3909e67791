#include "ui/shell/main_window.h"

#include "core/graph/bind.h"
#include "core/support/text.h"
#include "core/workbench/tables.h"
#include "ui/pages/graph_page.h"
#include "ui/pages/pages.h"
#include "ui/shell/panels.h"
#include "ui/widgets/message_bar.h"

#include <QDockWidget>
#include <QDropEvent>
#include <QFileDialog>
#include <QInputDialog>
#include <QMenuBar>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QProgressBar>
#include <QStatusBar>
#include <QTabWidget>
#include <QToolBar>
#include <QToolButton>
#include <QVBoxLayout>

namespace fusebench {

MainWindow::MainWindow(Workspace& workspace)
    : workspace_(workspace), pages_(new QTabWidget), messages_(new MessageBar),
      viewMenu_(new QMenu(tr("&View"), this)) {
    setWindowTitle("Fusebench");
    setAcceptDrops(true);
    resize(1366, 768);
    pages_->setDocumentMode(true);
    pages_->addTab(new GraphPage(workspace), tr("Graph"));
    pages_->addTab(makeFusionPage(workspace), tr("Fusion"));
    pages_->addTab(makeKernelsPage(workspace), tr("Kernels"));
    pages_->addTab(makeTuningPage(workspace), tr("Tuning"));
    pages_->addTab(makeMemoryPage(workspace), tr("Memory"));
    pages_->addTab(makeTablesPage(workspace), tr("Tables"));
    setCentralWidget(new QWidget);
    auto* layout = new QVBoxLayout(centralWidget());
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(messages_);
    layout->addWidget(pages_, 1);

    QToolBar* bar = addToolBar(tr("Actions"));
    bar->setMovable(false);
    addFileActions(bar);
    addPlanActions(bar);
    menuBar()->addMenu(viewMenu_);
    addPanels();
    addLog();
    for (QAction* action : needDocument_) {
        action->setEnabled(false);
        connect(&workspace, &Workspace::documentChanged, action, [action] { action->setEnabled(true); });
    }
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        if (workspace_.document()->report.graph.id == 0) {
            showPage("tables");
        }
        setWindowTitle(QString::fromStdString(workspace_.document()->report.graph.title()) + " – Fusebench");
    });
}

void MainWindow::showPage(const QString& name) {
    std::vector<std::string> names;
    for (int page = 0; page < pages_->count(); ++page) {
        names.push_back(pages_->widget(page)->objectName().toStdString());
        if (pages_->widget(page)->objectName() == name.toLower()) {
            pages_->setCurrentIndex(page);
            return;
        }
    }
    throwNoMatch("page", {name.toStdString()}, names);
}

void MainWindow::addPanels() {
    QList<QDockWidget*> docks;
    for (const bool isLeft : {true, false}) {
        docks.push_back(new QDockWidget(isLeft ? tr("Models") : tr("Inspector"), this));
        docks.back()->setWidget(isLeft ? makeNavigator(workspace_) : makeInspector(workspace_));
        docks.back()->setFeatures(QDockWidget::DockWidgetMovable | QDockWidget::DockWidgetClosable);
        addDockWidget(isLeft ? Qt::LeftDockWidgetArea : Qt::RightDockWidgetArea, docks.back());
        viewMenu_->addAction(docks.back()->toggleViewAction());
    }
    resizeDocks(docks, {240, 330}, Qt::Horizontal);
}

void MainWindow::addFileActions(QToolBar* bar) {
    QMenu* file = menuBar()->addMenu(tr("&File"));
    bar->addAction(file->addAction(tr("Open &folder…"), QKeySequence::Open, this, [this] {
        open({QFileDialog::getExistingDirectory(this,
                                                tr("Open a folder that has torch_compile_debug in it"))});
    }));
    bar->addAction(file->addAction(tr("&Open file…"), QKeySequence(tr("Ctrl+Shift+O")), this, [this] {
        open(QFileDialog::getOpenFileNames(this, tr("Open dumps, traces, logs, profiles or archives")));
    }));
    bar->addAction(file->addAction(tr("&Capture…"), QKeySequence(tr("Ctrl+R")), this,
                                   [this] { askToCapture(workspace_, this); }));
    QMenu* tables = file->addMenu(tr("&Export CSV"));
    for (const std::string& name : tableNames()) {
        tables->addAction(QString::fromStdString(name) + "…", this, [this, name] {
            const QString target = QFileDialog::getSaveFileName(
                this, tr("Export a table"), QString::fromStdString(name) + ".csv", tr("CSV (*.csv)"));
            if (!target.isEmpty()) {
                workspace_.exportTables(name, target.toStdString());
            }
        });
    }
    tables->addSeparator();
    tables->addAction(tr("All tables…"), this, [this] {
        if (const QString target =
                QFileDialog::getExistingDirectory(this, tr("Export every table into a folder"));
            !target.isEmpty()) {
            workspace_.exportTables(std::nullopt, target.toStdString());
        }
    });
    needDocument_.push_back(tables->menuAction());
    bar->addAction(tables->menuAction());
    static_cast<QToolButton*>(bar->widgetForAction(tables->menuAction()))
        ->setPopupMode(QToolButton::InstantPopup);
    file->addSeparator();
    file->addAction(tr("&Quit"), QKeySequence::Quit, this, &QWidget::close);
}

void MainWindow::addPlanActions(QToolBar* bar) {
    QMenu* plan = menuBar()->addMenu(tr("&Plan"));
    needDocument_.push_back(
        plan->addAction(tr("&Compile…"), QKeySequence(tr("Ctrl+B")), this, &MainWindow::askForSettings));
    QAction* tune = plan->addAction(tr("&Tune"), QKeySequence(tr("Ctrl+T")), this, [this] {
        messages_->dismiss();
        showPage("tuning");
        workspace_.tune();
    });
    QAction* stop = plan->addAction(tr("&Stop"), QKeySequence(tr("Ctrl+.")), &workspace_, &Workspace::stop);
    bar->addSeparator();
    bar->addWidget(makePlanPicker(workspace_));
    bar->addActions({needDocument_.back()});
    bar->addWidget(makeDevicePicker(workspace_));
    bar->addActions({tune, stop});
    bar->widgetForAction(tune)->setObjectName("tune");
    bar->widgetForAction(stop)->setObjectName("stop");
    const auto enable = [this, tune, stop] {
        const Document* document = workspace_.document();
        tune->setEnabled(
            document != nullptr && !document->plan().kernels.empty() && !workspace_.isTuning() &&
            (document->report.graph.ops || std::ranges::any_of(document->plan().kernels, &Kernel::isTriton)));
        stop->setEnabled(workspace_.canStop());
    };
    enable();
    connect(&workspace_.jobs(), &Jobs::changed, this, enable);

    bar->addSeparator();
    Selection& selection = workspace_.selection();
    for (const int places : {-1, 1}) {
        QAction* move = viewMenu_->addAction(places < 0 ? tr("&Back") : tr("&Forward"),
                                             places < 0 ? QKeySequence::Back : QKeySequence::Forward, this,
                                             [&selection, places] { selection.move(places); });
        move->setEnabled(false);
        connect(&selection, &Selection::changed, move,
                [&selection, move, places] { move->setEnabled(selection.canMove(places)); });
        bar->addAction(move);
    }
    viewMenu_->addSeparator();
}

void MainWindow::addLog() {
    auto* log = new QPlainTextEdit;
    log->setReadOnly(true);
    log->setMaximumBlockCount(5000);
    auto* dock = new QDockWidget(tr("Log"), this);
    dock->setWidget(log);
    addDockWidget(Qt::BottomDockWidgetArea, dock);
    dock->hide();
    viewMenu_->addAction(dock->toggleViewAction());

    auto* busy = new QProgressBar;
    busy->setRange(0, 0);
    busy->setFixedSize(120, 12);
    statusBar()->addPermanentWidget(busy);
    busy->hide();
    Jobs& jobs = workspace_.jobs();
    const auto isProgress = std::make_shared<bool>(false);
    const auto report = [this, log, isProgress](const QString& text, bool passes) {
        *isProgress = passes;
        statusBar()->showMessage(text);
        log->appendPlainText(text);
    };
    connect(&jobs, &Jobs::changed, this, [this, busy, &jobs, isProgress] {
        busy->setVisible(!jobs.isIdle());
        if (jobs.isIdle() && *isProgress) {
            statusBar()->clearMessage();
        }
    });
    connect(&jobs, &Jobs::progressed, this, [report](const QString& text) { report(text, true); });
    connect(&workspace_, &Workspace::finished, this, [report](const QString& text) { report(text, false); });
    for (const bool isError : {false, true}) {
        connect(&jobs, isError ? &Jobs::failed : &Jobs::warned, this,
                [this, log, isError](const QString& text) {
                    messages_->add(text, isError);
                    log->appendPlainText(text);
                });
    }
}

void MainWindow::open(const QStringList& paths) {
    std::vector<Path> chosen;
    for (const QString& path : paths) {
        if (!path.isEmpty()) {
            chosen.emplace_back(path.toStdString());
        }
    }
    if (!chosen.empty()) {
        messages_->dismiss();
        workspace_.open(chosen);
    }
}

void MainWindow::askForSettings() {
    const Document& document = *workspace_.document();
    const auto symbols = symbolsOf(document.graph);
    bool accepted = false;
    const QString text = QInputDialog::getText(
        this, tr("Compile"), tr("Settings and symbolic sizes, such as fusion=off s77=384:"),
        QLineEdit::Normal, QString::fromStdString(document.plan().inputs.toString()), &accepted);
    PlanInputs inputs;
    for (const QString& part : text.split(' ', Qt::SkipEmptyParts)) {
        const std::string key = part.section('=', 0, 0).toStdString();
        const std::string value = part.section('=', 1).toStdString();
        if (const int64_t size = parseInteger(value).value_or(-1); symbols.contains(key) && size >= 0) {
            inputs.bindings[key] = size;
        } else {
            inputs.settings[key] = value;
        }
    }
    if (accepted) {
        messages_->dismiss();
        workspace_.compile(inputs);
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    event->setAccepted(event->mimeData()->hasUrls());
}

void MainWindow::dropEvent(QDropEvent* event) {
    QStringList paths;
    for (const QUrl& url : event->mimeData()->urls()) {
        paths.push_back(url.toLocalFile());
    }
    open(paths);
}

} // namespace fusebench
