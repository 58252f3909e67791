// fusebench-gui: the window.
#include "core/support/text.h"
#include "ui/shell/main_window.h"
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
    while (!workspace.jobs().isIdle()) {
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    }
    for (int round = 0; round < 3; ++round) {
        QApplication::processEvents();
    }
    if (!failed && !window.grab().save(file)) {
        throw InputError(file.toStdString(), 0,
                         "the picture cannot be written there; its name should end in .png");
    }
    return failed ? 2 : 0;
}

int run(int argc, char** argv) {
    QCommandLineParser parser;
    parser.setApplicationDescription("See what torch.compile graphs fuse, and tune their kernels.");
    parser.addPositionalArgument("PATH", "Files, folders or archives to open.", "[PATH...]");
    parser.addOptions(
        {{{"h", "help"}, "Show this help."},
         {"version", "Show the version."},
         {"db", "The database (default: under the XDG data folder).", "FILE"},
         {"page", "Start on this page: graph, fusion, kernels, tuning, memory or tables.", "NAME"},
         {"origin", "Show this plan: inductor (the default, where there is one) or native.", "NAME"},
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
    if (isBrief) {
        std::fputs(parser.isSet("help") ? qPrintable(parser.helpText())
                                        : "fusebench-gui " FUSEBENCH_VERSION "\n",
                   stdout);
        return 0;
    }
    Workspace workspace(parser.isSet("db") ? Path(parser.value("db").toStdString()) : defaultDatabasePath());
    MainWindow window(workspace);
    window.showPage(parser.isSet("page") ? parser.value("page") : "graph");
    std::vector<Path> paths;
    for (const QString& path : parser.positionalArguments()) {
        paths.emplace_back(path.toStdString());
    }
    workspace.preferOrigin(parser.isSet("origin") ? fromName<Origin>(parser.value("origin").toStdString())
                                                  : Origin::Inductor);
    window.show();
    workspace.open(paths);
    workspace.findDevices();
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
