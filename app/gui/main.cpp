// fusebench-gui: the window.
#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/workbench/options.h"
#include "ui/shell/main_window.h"
#include "ui/shell/theme.h"
#include "ui/state/preferences.h"
#include "ui/state/workspace.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QLoggingCategory>
#include <clocale>
#include <cstdio>

namespace {

using namespace fusebench;

void complain(const std::string& message) {
    std::fprintf(stderr, "fusebench-gui: %s\n", singleLine(message).c_str());
}

/// Waits for all jobs, and for the drawing that they cause.
int saveScreenshot(MainWindow& window, Workspace& workspace, const QString& file) {
    bool failed = false;
    const QObject scope;
    QObject::connect(&workspace.jobs(), &Jobs::warned, &scope,
                     [](const QString& text) { complain("warning: " + text.toStdString()); });
    QObject::connect(&workspace.jobs(), &Jobs::failed, &scope, [&](const QString& text) {
        complain(text.toStdString());
        failed = true;
    });
    for (int quietRounds = 0; quietRounds < 4;
         quietRounds = workspace.jobs().isIdle() ? quietRounds + 1 : 0) {
        QApplication::processEvents(workspace.jobs().isIdle() ? QEventLoop::AllEvents
                                                              : QEventLoop::WaitForMoreEvents);
    }
    if (!failed && !window.grab().save(file)) {
        throw InputError(file.toStdString(), 0,
                         "the picture cannot be written there; its name should end in .png");
    }
    return failed ? 2 : 0;
}

/// Once the first graph is open.
void goToWish(const QCommandLineParser& parser, Workspace& workspace) {
    try {
        const GraphRecord first = workspace.document()->report.graph;
        auto graphs = filtered(workspace.graphs(),
                               [&](const GraphRecord& each) { return each.run.id == first.run.id; });
        std::ranges::stable_partition(graphs,
                                      [&](const GraphRecord& each) { return each.modelId == first.modelId; });
        const GraphRecord graph =
            parser.isSet("graph") ? narrow(graphs, {.graphs = {parser.value("graph").toStdString()}}).at(0)
                                  : first;
        workspace.go(
            graph, workspace.document()->plan().origin, {},
            [&workspace, name = parser.value("select").toStdString()](const Document& shown) {
                const Focus focus = shown.graph.find(name) ? Focus{shown.drawnPlan().callOfNode(name), name}
                                                           : Focus{shown.firstCallNamed(name)};
                if (!name.empty() && focus == Focus()) {
                    Q_EMIT workspace.jobs().failed(toQt("the graph has no node or kernel '" + name + "'"));
                }
                return focus;
            });
    } catch (const InputError& error) {
        Q_EMIT workspace.jobs().failed(error.what());
    }
}

void open(const QCommandLineParser& parser, MainWindow& window, Workspace& workspace) {
    std::vector<Path> paths;
    for (const QString& path : parser.positionalArguments()) {
        paths.emplace_back(path.toStdString());
    }
    if (parser.isSet("demo") && !paths.empty()) {
        throw InputError("--demo opens its own recording, so it takes no PATH");
    }
    window.showPage(parser.isSet("page") ? parser.value("page") : "summary");
    workspace.preferOrigin(parser.isSet("origin") ? fromName<Origin>(parser.value("origin").toStdString())
                                                  : Origin::Inductor);
    if (parser.isSet("graph") || parser.isSet("select")) {
        const auto connection = std::make_shared<QMetaObject::Connection>();
        *connection = QObject::connect(&workspace.selection(), &Selection::changed, &window,
                                       [connection, &parser, &workspace] {
                                           if (workspace.document() && QObject::disconnect(*connection)) {
                                               goToWish(parser, workspace);
                                           }
                                       });
    }
    parser.isSet("demo") ? workspace.openDemo() : workspace.openPaths(paths);
    workspace.findDevices();
    parser.isSet("demo") && !parser.isSet("screenshot") ? window.showMaximized() : window.show();
}

int run(int argc, char** argv) {
    QCommandLineParser parser;
    parser.setApplicationDescription("See what torch.compile graphs fuse, and tune their kernels.");
    parser.addPositionalArgument("PATH", "Files, folders or archives to open.", "[PATH...]");
    parser.addOptions(
        {{{"h", "help"}, "Show this help."},
         {"version", "Show the version."},
         {"db", "The database (default: $FUSEBENCH_DB, or under the XDG data folder).", "FILE"},
         {"page",
          "Start on this page: summary, timeline, graph, fusion, kernels, tuning, memory, metrics or "
          "results; or on one of its "
          "tabs, such as kernels/roofline.",
          "NAME"},
         {"demo",
          "Open a recording of a Llama step, with a tour and larger type. It needs no GPU and no Python."},
         {"theme", "system, light or dark (default: as last chosen).", "NAME"},
         {"graph", "Open this graph, or the one of this phase.", "NAME"},
         {"select", "Select this FX node or kernel.", "NAME"},
         {"origin", "Show this plan: inductor (the default, where there is one) or native.", "NAME"},
         {"size", "Of the window, as in 1920x1080.", "WIDTHxHEIGHT"},
         {"screenshot", "Save the window once it is drawn, and exit.", "FILE.png"}});
    // Parsed before Qt starts, since that needs a display.
    if (!parser.parse(QStringList(argv, argv + argc))) {
        throw InputError(parser.errorText().toStdString());
    }
    const bool isBrief = parser.isSet("help") || parser.isSet("version");
    if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
        qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
        if (!isBrief && !parser.isSet("screenshot")) {
            throw InputError("there is no display; use the fusebench command, or --screenshot");
        }
        qputenv("QT_QPA_PLATFORM", "offscreen");
        QLoggingCategory::setFilterRules(
            "default.warning=false"); // Qt's remarks on what that platform lacks.
    }
    const QApplication application(argc, argv);
    std::setlocale(LC_NUMERIC, "C"); // Qt has just taken the user's, in which numbers may have commas.
    QApplication::setStyle("Fusion");
    QApplication::setDesktopFileName("fusebench");
    if (isBrief) {
        std::fputs(parser.isSet("help") ? qPrintable(parser.helpText())
                                        : "fusebench-gui " FUSEBENCH_VERSION "\n",
                   stdout);
        return 0;
    }
    const bool isPersonal = !parser.isSet("screenshot") && !parser.isSet("demo");
    const QString saved = parser.isSet("screenshot") ? "" : preferences().value("theme").toString();
    applyTheme(parser.isSet("theme")
                   ? fromName<Theme>(parser.value("theme").toStdString())
                   : (saved == "dark" ? Theme::Dark : (saved == "light" ? Theme::Light : Theme::System)));
    if (parser.isSet("demo")) {
        enlargeType();
    }
    Workspace workspace(parser.isSet("db") ? Path(parser.value("db").toStdString()) : defaultDatabasePath());
    MainWindow window(workspace);
    if (isPersonal) {
        window.restoreLayout();
    }
    if (parser.isSet("size")) {
        const auto extentAt = [&](int position) {
            return static_cast<int>(
                Given{"--size", parser.value("size").section('x', position, position).toStdString()}.number(
                    100, 10000));
        };
        window.resize(extentAt(0), extentAt(1));
    }
    open(parser, window, workspace);
    return parser.isSet("screenshot") ? saveScreenshot(window, workspace, parser.value("screenshot"))
                                      : QApplication::exec();
}

} // namespace

int main(int argc, char** argv) {
    try {
        return run(argc, argv);
    } catch (const InputError& error) {
        complain(error.what());
        return 2;
    } catch (const std::exception& error) {
        complain(error.what());
        return 1;
    }
}
