// A fixture that drives the real window offscreen, through clicks and keys.
#pragma once

#include "tests/helpers/graphs.h"
#include "ui/shell/main_window.h"
#include "ui/widgets/graph_view.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/table_view.h"

#include <QTest>
#include <gmock/gmock.h>

namespace fusebench::testing {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// Every item model in it is under QAbstractItemModelTester.
class Window : public ::testing::Test {
protected:
    Window();
    ~Window() override;

    /// Waits for all jobs, and for those that their results start.
    void settle();
    void open(const Path& path);
    /// A model of an archive in tests/fixtures, or a path within one.
    Path unpack(const std::string& member, const char* archive = "dumps.tar.xz") const;

    template <class Widget> Widget& find(const QString& name) {
        auto* found = window.findChild<Widget*>(name);
        return found != nullptr ? *found : throw std::runtime_error("there is no " + name.toStdString());
    }

    /// Each of these needs its widget in view, and then settles.
    void clickAt(QWidget& widget, const QPoint& point, Qt::KeyboardModifiers modifiers = {});
    void click(const QString& button);
    void clickTab(const QString& title);
    void clickRow(const QString& table, int row);
    void doubleClickRow(const QString& table, int row);
    void clickNode(const std::string& node, Qt::KeyboardModifiers modifiers = {});
    void clickPoint(const QString& plot, const QPointF& point);
    void choose(const QString& choice, const QString& item);
    /// In place of what the field has.
    void type(const QString& field, const QString& text, bool entersIt = false);
    /// By the command palette.
    void command(const QString& words);
    /// Answers the file dialog that is open, and returns the path.
    Path saveAs(const std::string& name);

    /// Of a label, a field or a view of text.
    std::string text(const QString& name);
    std::string cell(const QString& table, int row, const std::string& column);
    int rowsIn(const QString& table) { return find<TableView>(table).model()->rowCount(); }
    /// In its longest series.
    int samplesIn(const QString& plot);
    const PlanDrawing& drawing(const QString& view = "graph") {
        return *find<GraphView>(view).painter().scene.drawing;
    }
    const Focus& focus() { return workspace.selection().focus(); }
    std::string page() { return workspace.selection().place().page.toStdString(); }

    TemporaryFolder folder;
    Workspace workspace{folder.path() / "test.db"};
    MainWindow window{workspace};

private:
    QObject testers_; ///< They end before their models begin to.
};

} // namespace fusebench::testing
