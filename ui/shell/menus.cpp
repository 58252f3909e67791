#include "ui/shell/menus.h"

#include "core/tables/tables.h"
#include "ui/dialogs/dialogs.h"
#include "ui/shell/panels.h"
#include "ui/shell/theme.h"
#include "ui/state/preferences.h"
#include "ui/state/step.h"
#include "ui/state/tuning.h"
#include "ui/state/what_ifs.h"
#include "ui/widgets/colours.h"
#include "ui/widgets/parts.h"

#include <QActionGroup>
#include <QMainWindow>
#include <QMenuBar>
#include <QPainter>
#include <QStyle>
#include <QToolBar>

namespace fusebench {
namespace {

constexpr int mostRecentPaths = 10;

/// Which shows in both themes.
QIcon inAccent(const QIcon& icon) {
    QPixmap picture = icon.pixmap(32, 32);
    QPainter painter(&picture);
    painter.setCompositionMode(QPainter::CompositionMode_SourceIn);
    painter.fillRect(picture.rect(), colours::kernel.lighter(125));
    painter.end();
    return picture;
}

class Menus : public QObject {
public:
    Menus(QMainWindow& window, Workspace& workspace, const QList<QAction*>& views)
        : QObject(&window), window_(window), workspace_(workspace), bar_(window.addToolBar(tr("Actions"))) {
        bar_->setObjectName("actions");
        bar_->setMovable(false);
        bar_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        bar_->setIconSize({16, 16});
        bar_->toggleViewAction()->setVisible(false);
        addFile(window.menuBar()->addMenu(tr("&File")));
        addPlan(window.menuBar()->addMenu(tr("&Plan")));
        addView(window.menuBar()->addMenu(tr("&View")), views);
        addHelp(window.menuBar()->addMenu(tr("&Help")));
        const auto enable = [this] {
            for (const auto& [action, isPossible] : conditions_) {
                action->setEnabled(isPossible());
            }
        };
        enable();
        connect(&workspace.jobs(), &Jobs::changed, this, enable);
        connect(&workspace.selection(), &Selection::changed, this, enable);
        connect(&workspace, &Workspace::stepChanged, this, enable);
    }

private:
    using Condition = std::function<bool()>;
    using Dialog = void (*)(Workspace&, QWidget*);

    QAction* add(QMenu* menu, const QString& text, const QKeySequence& keys, const std::function<void()>& act,
                 const Condition& isPossible = {}) {
        QAction* action = menu->addAction(text, keys, this, act);
        if (isPossible) {
            conditions_.emplace_back(action, isPossible);
        }
        return action;
    }

    std::function<void()> asking(Dialog dialog) {
        return [this, dialog] { dialog(workspace_, &window_); };
    }

    void addButton(const char* name, QAction* action) {
        using enum QStyle::StandardPixmap;
        static const std::map<std::string, QStyle::StandardPixmap> icons{
            {"open folder", SP_DirOpenIcon},
            {"capture", SP_ComputerIcon},
            {"optimize", SP_MediaSeekForward},
            {"report", SP_FileIcon},
            {"tune", SP_MediaPlay},
            {"stop", SP_MediaStop},
            {"back", SP_ArrowBack},
            {"forward", SP_ArrowForward},
            {"search", SP_FileDialogContentsView}};
        if (const auto icon = icons.find(name); icon != icons.end()) {
            const QIcon standard = window_.style()->standardIcon(icon->second);
            const bool isBlack = icon->second == SP_MediaSeekForward || icon->second == SP_MediaPlay ||
                                 icon->second == SP_MediaStop;
            action->setIcon(isBlack ? inAccent(standard) : standard);
        }
        bar_->addAction(action);
        bar_->widgetForAction(action)->setObjectName(name);
    }

    void addFile(QMenu* menu) {
        addButton("open folder", add(menu, tr("Open &folder…"), QKeySequence::Open,
                                     [this] { askToOpen(workspace_, &window_, true); }));
        add(menu, tr("&Open files…"), tr("Ctrl+Shift+O"), [this] { askToOpen(workspace_, &window_, false); });
        addRecent(menu->addMenu(tr("Open &recent")));
        add(menu, tr("&Import as…"), {}, asking(askToImport));
        addButton("capture", add(menu, tr("&Capture…"), tr("Ctrl+R"), asking(askToCapture), isFree_));
        addButton("optimize", add(
                                  menu, tr("Opti&mize…"), tr("Ctrl+Shift+R"),
                                  [this] { askToOptimize(workspace_, &window_, {}); }, isFree_));
        add(
            menu, tr("Open &database…"), {},
            [this] {
                askForPaths(&window_, Asking::File, tr("Open a Fusebench database"),
                            [this](const std::vector<Path>& files) { workspace_.useDatabase(files[0]); });
            },
            isFree_);
        add(menu, tr("Re&load"), QKeySequence::Refresh,
            [this] { workspace_.openPaths(std::vector<Path>()); });
        menu->addSeparator();
        QMenu* tables = menu->addMenu(tr("&Export CSV"));
        for (const std::string& name : tableNames()) {
            tables->addAction(toQt(name) + "…", this,
                              [this, name] { askToExport(workspace_, &window_, toQt(name)); });
        }
        tables->addSeparator();
        tables->addAction(tr("All tables…"), this, [this] { askToExport(workspace_, &window_, {}); });
        conditions_.emplace_back(tables->menuAction(), isOpen_);
        addButton("report", add(menu, tr("Re&port…"), {}, asking(askToReport), [this] {
                      return isOpen_() && (workspace_.document()->report.hasPlan() ||
                                           (workspace_.step() && workspace_.step()->lanes.isProfiled));
                  }));
        add(menu, tr("&Timeline for Perfetto…"), {}, asking(askToSaveTimeline),
            [this] { return workspace_.step() && workspace_.step()->lanes.isProfiled; });
        menu->addSeparator();
        add(menu, tr("&Quit"), tr("Ctrl+Q"), [this] { window_.close(); });
    }

    void addRecent(QMenu* menu) {
        const auto fill = [this, menu](const QStringList& opened) {
            QStringList paths = opened + preferences().value("recent").toStringList();
            paths.removeDuplicates();
            paths = paths.mid(0, mostRecentPaths);
            if (!opened.isEmpty()) {
                preferences().setValue("recent", paths);
            }
            menu->clear();
            for (const QString& path : paths) {
                menu->addAction(asMenuText(path), this,
                                [this, path] { workspace_.openPaths({Path(path.toStdString())}); });
            }
            menu->setEnabled(!paths.isEmpty());
        };
        menu->setObjectName("recent");
        connect(&workspace_, &Workspace::imported, this, fill);
        fill({});
    }

    void addPlan(QMenu* menu) {
        const Condition isNative = [this] {
            return isOpen_() && isFree_() && workspace_.document()->canCompile();
        };
        const Condition isImported = [this] {
            return isOpen_() && isFree_() && workspace_.document()->hasInductorPlan;
        };
        add(menu, tr("&Explain…"), tr("Ctrl+E"), asking(askToExplain),
            [this] { return isOpen_() && workspace_.document()->report.hasPlan(); });
        QAction* compile = add(menu, tr("&Compile…"), tr("Ctrl+B"), asking(askToCompile), isNative);
        add(menu, tr("&Fuse…"), {}, [this] { askForWhatIf(workspace_, &window_, true); }, isNative);
        add(menu, tr("S&plit…"), {}, [this] { askForWhatIf(workspace_, &window_, false); }, isNative);
        add(menu, tr("&Undo what-ifs"), {}, [this] { undoWhatIfs(workspace_); }, isNative);
        add(menu, tr("&Run…"), {}, asking(askToRun), isNative);
        menu->addSeparator();
        QAction* start = add(
            menu, tr("&Tune"), tr("Ctrl+T"),
            [this] {
                workspace_.selection().showPage("tuning");
                tune(workspace_);
            },
            [this] { return canTune(workspace_); });
        QAction* stop = add(
            menu, tr("&Stop"), tr("Ctrl+."), [this] { workspace_.jobs().stopAll(); },
            [this] { return workspace_.jobs().isWorking(); });
        add(menu, tr("Tuning &options…"), {}, asking(askForTuneOptions));
        add(menu, tr("Other &hosts…"), {}, asking(askForHosts), isFree_);
        menu->addSeparator();
        add(menu, tr("&Apply…"), {}, asking(askToApply), isImported);
        add(menu, tr("Fuse in &Inductor…"), {}, asking(askToForceFusion), isImported);
        add(menu, tr("&Verify…"), {}, asking(askToVerify), isImported);
        add(menu, tr("E&mit…"), {}, asking(askToEmit), isNative);
        bar_->addSeparator();
        bar_->addWidget(makePlanPicker(workspace_));
        addButton("compile", compile);
        bar_->addWidget(makeDevicePicker(workspace_));
        addButton("tune", start);
        addButton("stop", stop);
    }

    void addView(QMenu* menu, const QList<QAction*>& views) {
        bar_->addSeparator();
        for (const int places : {-1, 1}) {
            addButton(places < 0 ? "back" : "forward",
                      add(
                          menu, places < 0 ? tr("&Back") : tr("&Forward"),
                          places < 0 ? tr("Alt+Left") : tr("Alt+Right"),
                          [this, places] { workspace_.move(places); },
                          [this, places] { return workspace_.selection().peek(places) != nullptr; }));
        }
        bar_->addWidget(makeRow({{nullptr, 1}}));
        QAction* search = add(menu, tr("&Search…"), {}, [this] { showPalette(workspace_, window_); });
        search->setShortcuts({tr("Ctrl+K"), tr("Ctrl+Shift+P"), QKeySequence::Find});
        addButton("search", search);
        menu->addSeparator();
        menu->addActions(views);
        QMenu* themes = menu->addMenu(tr("&Theme"));
        auto* group = new QActionGroup(themes);
        for (const Theme theme : {Theme::System, Theme::Light, Theme::Dark}) {
            const QString name = toQt(nameOf(theme));
            QAction* action =
                group->addAction(add(themes, name.left(1).toUpper() + name.mid(1), {}, [theme, name] {
                    applyTheme(theme);
                    preferences().setValue("theme", name);
                }));
            action->setCheckable(true);
            action->setChecked(preferences().value("theme", "system") == name);
        }
    }

    void addHelp(QMenu* menu) {
        add(menu, tr("&Tour of a Llama step"), {}, [this] { workspace_.openDemo(); }, isFree_);
        add(
            menu, tr("&Leave the demo"), {}, [this] { workspace_.useDatabase(std::nullopt); },
            [this] { return workspace_.recording().has_value(); });
        add(menu, tr("&About"), {}, [this] {
            Q_EMIT workspace_.answered(
                {tr("About"),
                 tr("Fusebench " FUSEBENCH_VERSION
                    "\n\nDatabase: %1\n\nThe window uses Qt, and QCustomPlot under the GPL, version 3.")
                     .arg(toQt(workspace_.database().string()))});
        });
    }

    QMainWindow& window_;
    Workspace& workspace_;
    QToolBar* bar_;
    std::vector<std::pair<QAction*, Condition>> conditions_;
    const Condition isOpen_ = [this] { return workspace_.document() != nullptr; };
    const Condition isFree_ = [this] { return !workspace_.jobs().isRunning(measuringJob); };
};

} // namespace

void addMenus(QMainWindow& window, Workspace& workspace, const QList<QAction*>& views) {
    new Menus(window, workspace, views); // The window owns it.
}

} // namespace fusebench
